# VDAIN's tables 5 and 6 and its figure 6. Every row starts from `base`.
base:
  model.prefix: vdain
  model.fusion: none
  model.vdain.mixing: gated
  model.vdain.embedding: false
  model.vdain.captions: all
  model.vdain.layers: all
rows:
  VDAIN: {}
  NoCap: { model.vdain.captions: none }
  NoObj: { model.vdain.captions: picture }
  Direct: { model.vdain.mixing: direct }
  Concatenate: { model.vdain.mixing: concatenate }
  Random: { model.vdain.mixing: random }
  Layer (1-11): { model.vdain.layers: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11] }
  Layer (1-6): { model.vdain.layers: [1, 2, 3, 4, 5, 6] }
  Layer (6-12): { model.vdain.layers: [6, 7, 8, 9, 10, 11, 12] }
  Layer (only 1): { model.vdain.layers: [1] }
  Layer (only 12): { model.vdain.layers: [12] }
