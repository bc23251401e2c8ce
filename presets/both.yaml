# VDAIN inside the encoder and DEHA after it.
model:
  prefix: vdain
  fusion: deha
