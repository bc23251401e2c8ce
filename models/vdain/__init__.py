"""VDAIN: a prefix of ViT layers and captions, inside the text encoder."""
