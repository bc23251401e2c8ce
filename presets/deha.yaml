# DEHA: words aligned with the scene, its regions and a fine grid.
captions:
  backend: none
region_captions:
  backend: none
vit:
  backend: none
caption_vectors:
  backend: none
model:
  prefix: none
