# VDAIN: ViT layers and captions as a prefix in every encoder layer.
model:
  fusion: none
