# DEHA: words aligned with the scene, its regions and a fine grid.
model:
  prefix: none
