# DEHA as published: BERT-large, ResNet-101, Faster R-CNN and the paper's thresholds.
# The paper gives no schedule, m, k or loss weights, so those stay as they are.
regions:
  backend: detectron2
  model: COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml
  size: 800
grids:
  model: timm/resnet101.tv_in1k
  channels: 1024 # the full width: 4 MiB a picture
  precision: float32
model:
  encoder: google-bert/bert-large-cased
  prefix: none
  relation_head: markers
  feature_dropout: 0.0
  deha:
    scene: resnet
    merge: gated
    positive_threshold: 0.85
    negative_threshold: 0.6
    relaxation: 0.6
    temperature: 0.1
train:
  learning_rate: 2.0e-5 # not in the paper; a large encoder is unsteady at the default
  layer_decay: 1.0
  head_rate_factor: 10.0
  entity_rate_factor: 10.0
  adversarial: 0.0
  sparse_backward: 0.0
  picture_dropout: 0.0
  tune_bias: false
