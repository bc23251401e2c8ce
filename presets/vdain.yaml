# VDAIN: ViT layers and captions as a prefix in the encoder's attention.
model:
  fusion: none
