# The text encoder alone: the baseline that a picture has to beat.
model:
  prefix: none
  fusion: none
