# VDAIN inside the encoder and DEHA after it. Uses every stage.
model:
  prefix: vdain
  fusion: deha
