# VDAIN: ViT layers and captions as a prefix in every encoder layer.
grids:
  backend: none
words:
  backend: none
bank:
  backend: none
model:
  fusion: none
