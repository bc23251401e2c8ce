"""Posts, their readers and their pictures. Nothing here imports torch."""
