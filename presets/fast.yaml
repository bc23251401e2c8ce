# Only what pays for its time: one embedding per picture, added to each word through a gate.
model:
  prefix: none
  fusion: gated
