# DEHA's table 3. Every row starts from `base`.
base:
  model.prefix: none
  model.fusion: deha
  model.deha.global_contrast: sagc
  model.deha.local_contrast: multi_scale
  model.deha.crf: visual
rows:
  DEHA: {}
  w/o SAGC: { model.deha.global_contrast: plain }
  w/o MS-SLC: { model.deha.local_contrast: single_scale }
  w/o Cross-Modal Fusion: { model.deha.merge: concatenate }
  w/o Visual Constraint CRF: { model.deha.crf: plain }
  w/o SAGC + MS-SLC: { model.deha.global_contrast: plain, model.deha.local_contrast: single_scale }
