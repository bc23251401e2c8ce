"""Posts and their features to tensors, and tensors back to posts."""
