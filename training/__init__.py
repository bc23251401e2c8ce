"""The training loop and experiments."""
