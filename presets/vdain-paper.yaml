# VDAIN as published: BERT-base uncased, OFA captions, Faster R-CNN and the paper's schedule.
captions:
  backend: ofa
  model: OFA-Sys/ofa-large-caption
  max_tokens: 16
  beams: 5
  precision: half
regions:
  backend: detectron2
  model: COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml
  size: 800
region_captions:
  backend: ofa
  model: OFA-Sys/ofa-large-caption
  max_tokens: 16
  beams: 5
  precision: half
vit:
  model: google/vit-base-patch16-224
  precision: float32
caption_vectors:
  precision: float32
model:
  encoder: google-bert/bert-base-uncased
  fusion: none
  relation_head: markers
  window: 128
  feature_dropout: 0.0
  vdain:
    attention: joint
    depth: all
    gate_start: even
    embedding: false
train:
  epochs: 15
  seed: 1
  batch_size: 8
  learning_rate: 3.0e-5
  layer_decay: 1.0
  head_rate_factor: 1.0
  entity_rate_factor: 1.0
  weight_decay: 0.01
  warmup: 0.1
  adversarial: 0.0
  sparse_backward: 0.0
  picture_dropout: 0.0
  tune_bias: false
  evaluate_from: 10

# These win where the task is relations alone.
for_relations:
  model:
    window: 80
  train:
    epochs: 20
    batch_size: 16
    learning_rate: 1.0e-5
    evaluate_from: 8
