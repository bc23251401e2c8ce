# The picture's caption follows the post in the encoder: for ready-made captions, with no pixels.
model:
  prefix: none
  fusion: none
  context: [captions]
