# The text encoder alone: the baseline that a picture has to beat.
thumbnails:
  backend: none
captions:
  backend: none
regions:
  backend: none
region_captions:
  backend: none
grids:
  backend: none
vit:
  backend: none
caption_vectors:
  backend: none
words:
  backend: none
bank:
  backend: none
model:
  prefix: none
  fusion: none
