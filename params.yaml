# Change a value and run `dvc repro`: only the stages that read it run again.
# `sidelight preset` lists ready-made settings, and docs/parameters.md explains every key.
version: 2 # of this file's format
preset: both # set by `sidelight preset NAME`

corpus:
  name: null # a benchmark to download, such as twitter2017, in place of the files below
  train: sample/train.jsonl # or a list of files
  dev: sample/dev.jsonl # null: carved out of train
  test: sample/test.jsonl
  types: {} # of files that are labelled for some types only, such as {week1.json: [PER, LOC]}
  images: sample/pictures
  tags: null # the names of a corpus's integer tags, such as [O, B-PER, I-PER]
  encoding: null # of files that are neither UTF-8 nor UTF-16, such as cp1252

prepare:
  held_out: 0.1 # the share of train that each missing split takes
  train_fraction: 1.0 # less, for low-resource curves
  seed: 0

# A stage runs only if the model needs it. The backend `none` withholds it from the model.
thumbnails:
  backend: pillow
  size: 192

captions:
  backend: transformers # ofa, or file
  model: HuggingFaceTB/SmolVLM-256M-Instruct
  file: null
  prompt: Write a short caption for this image.
  max_tokens: 24
  beams: 1
  precision: int8 # the lowest that it may use: int8, half or float32

regions:
  backend: detr # torchvision, or detectron2
  model: facebook/detr-resnet-50
  weights: null # Faster R-CNN only: a checkpoint file, in place of the download
  top_k: 3
  size: 512
  precision: half

region_captions:
  backend: label # the detector's class name; or transformers, or ofa
  model: HuggingFaceTB/SmolVLM-256M-Instruct
  prompt: Write a short caption for this image.
  max_tokens: 24
  beams: 1
  precision: int8

grids:
  backend: timm
  model: timm/resnet50.a1_in1k
  size: 512 # gives a 64×64 grid
  channels: 64
  precision: int8

vit:
  backend: transformers
  model: google/siglip-base-patch16-224
  precision: int8

caption_vectors:
  backend: transformers
  model: albert/albert-base-v2
  max_tokens: 64
  precision: half

ocr:
  backend: rapidocr
  size: 640 # the longer side on which lines are sought
  min_score: 0.8

embeddings:
  backend: transformers
  model: google/siglip-base-patch16-224
  precision: int8

# Features of your own, as docs/features.md shows.
features: {}

words:
  backend: embeddings
  neighbours: 5

bank:
  backend: faiss

model:
  encoder: FacebookAI/roberta-base
  prefix: vdain # or none
  fusion: deha # gated, none, or my_module:MyFusion
  fusion_options: {}
  context: [] # texts that follow the post in the encoder: captions, region_captions, ocr
  context_tokens: 64
  task: auto # entities, relations or both; auto follows the corpus's labels
  relation_head: pairs # or markers
  relation_reach: 128 # words between two entities that may still be related
  window: 512 # tokens; longer texts go through overlapping windows
  dropout: 0.1
  feature_dropout: 0.3 # on the pictures' embeddings and ViT layers
  deha:
    global_contrast: sagc # plain, or none
    local_contrast: multi_scale # single_scale, or none
    scene: embedding # or resnet
    merge: residual # gated, or concatenate
    crf: visual # or plain
    neighbours: 64
    positive_threshold: 0.2
    negative_threshold: 0.1
    relaxation: 0.6
    temperature: 0.1
    global_weight: 0.1
    local_weight: 0.1
  vdain:
    mixing: gated # direct, concatenate or random
    attention: decoupled # or joint
    depth: 2 # how many of the encoder's top layers get the prefix; or all
    gate_start: last # or even
    embedding: true # the picture's embedding gets a slot too
    captions: all # picture, or none
    layers: all # or a list, counted from 1

train:
  start_from: null # a model or a token classifier to go on from, in place of model.encoder
  epochs: 6
  seed: 0
  batch_size: 16
  learning_rate: 1.0e-4
  layer_decay: 0.85 # each encoder layer's rate, as a share of the one above it
  frozen_layers: 0 # this many of the lowest do not learn, and then the embeddings do not either
  head_rate_factor: 5.0 # all that is not pretrained learns this much faster
  entity_rate_factor: auto # the same for the entity labels' layer; auto grows with their number
  weight_decay: 0.01
  warmup: 0.1
  max_gradient_norm: 1.0
  adversarial: 1.0 # each batch is learnt again with its embeddings pushed this far; 0 is off
  adversarial_share: 0.2 # on a CPU, only the hardest posts are, this share of the batch
  sparse_backward: 0.002 # a CPU in float32 skips the tokens with this share of the squared gradient
  picture_dropout: 0.1 # so that the model also learns to do without a picture
  evaluate_from: 1
  keep_from: 1 # the first epoch that may be kept
  tune_bias: true # trades precision against recall, where dev shows a clear gain in F1
  device: auto
  precision: auto # bfloat16 on a GPU or CPU that has it, otherwise float32
  cuda_graphs: auto # on one CUDA GPU, unless the model runs code that may wait for the host

evaluate:
  seed: 0
  resamples: 2000

# What `sidelight preset` needs to give your own values back.
preset_state:
  applied: both
  replaced: {}
  edits: {}
