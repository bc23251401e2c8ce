# The same file serves the checkout and every project that `sidelight init` makes. So a stage depends
# on its code through a stamp, which `sources` writes from the Sidelight that is installed.
stages:
  sources:
    desc: Check the parameters, and index the user's files. Keeps its index when they are absent.
    cmd: sidelight stage sources
    always_changed: true
    outs:
      - artifacts/sources:
          persist: true

  prepare:
    desc: The posts of each split, and the distinct pictures.
    cmd: sidelight stage prepare
    deps:
      - artifacts/sources/prepare.stamp
    params: [prepare, corpus.tags, corpus.encoding]
    outs:
      - artifacts/posts/train.jsonl
      - artifacts/posts/dev.jsonl
      - artifacts/posts/test.jsonl
      - artifacts/splits.json:
          persist: true
      - artifacts/pictures.json

  thumbnails:
    desc: Small pictures for the report.
    cmd: sidelight stage thumbnails
    deps:
      - artifacts/sources/thumbnails.stamp
      - artifacts/pictures.json
    params: [thumbnails]
    outs:
      - artifacts/thumbnails.h5

  captions:
    desc: A sentence per picture.
    cmd: sidelight stage captions
    deps:
      - artifacts/sources/captions.stamp
      - artifacts/pictures.json
    params: [captions]
    outs:
      - artifacts/captions.h5

  regions:
    desc: The top k boxes, with class, score and feature.
    cmd: sidelight stage regions
    deps:
      - artifacts/sources/regions.stamp
      - artifacts/pictures.json
    params: [regions]
    outs:
      - artifacts/regions.h5

  region_captions:
    desc: A sentence per crop.
    cmd: sidelight stage region_captions
    deps:
      - artifacts/sources/region_captions.stamp
      - artifacts/pictures.json
      - artifacts/regions.h5
    params: [region_captions]
    outs:
      - artifacts/region_captions.h5

  grids:
    desc: The ResNet's global vector and dilated grid.
    cmd: sidelight stage grids
    deps:
      - artifacts/sources/grids.stamp
      - artifacts/pictures.json
    params: [grids]
    outs:
      - artifacts/grids.h5

  vit:
    desc: Each ViT layer, pooled, for the picture and its crops.
    cmd: sidelight stage vit
    deps:
      - artifacts/sources/vit.stamp
      - artifacts/pictures.json
      - artifacts/regions.h5
    params: [vit]
    outs:
      - artifacts/vit.h5

  caption_vectors:
    desc: The captions' token vectors.
    cmd: sidelight stage caption_vectors
    deps:
      - artifacts/sources/caption_vectors.stamp
      - artifacts/captions.h5
      - artifacts/region_captions.h5
    params: [caption_vectors]
    outs:
      - artifacts/caption_vectors.h5

  words:
    desc: Vectors and nearest words of the training words.
    cmd: sidelight stage words
    deps:
      - artifacts/sources/words.stamp
      - artifacts/posts/train.jsonl
    params: [words, model.encoder]
    outs:
      - artifacts/words.h5

  bank:
    desc: SAGC's bank of the training pictures.
    cmd: sidelight stage bank
    deps:
      - artifacts/sources/bank.stamp
      - artifacts/posts/train.jsonl
      - artifacts/pictures.json
      - artifacts/grids.h5
    params: [bank]
    outs:
      - artifacts/bank.faiss
      - artifacts/bank.json

  train:
    desc: Train on cached tensors, and keep the best epoch on dev.
    cmd: sidelight stage train
    deps:
      - artifacts/sources/train.stamp
      - artifacts/posts/train.jsonl
      - artifacts/posts/dev.jsonl
      - artifacts/pictures.json
      - artifacts/regions.h5
      - artifacts/grids.h5
      - artifacts/vit.h5
      - artifacts/captions.h5
      - artifacts/region_captions.h5
      - artifacts/caption_vectors.h5
      - artifacts/words.h5
      - artifacts/bank.faiss
      - artifacts/bank.json
    params: [model, train]
    outs:
      - artifacts/model/model.json
      - artifacts/model/model.safetensors
      - artifacts/model/tokenizer.json
      - artifacts/curves/history.json
      - artifacts/curves/metrics.json
      - artifacts/curves/plots

  evaluate:
    desc: Scores, the picture control and the report.
    cmd: sidelight stage evaluate
    deps:
      - artifacts/sources/evaluate.stamp
      - artifacts/model/model.json
      - artifacts/model/model.safetensors
      - artifacts/model/tokenizer.json
      - artifacts/curves/history.json
      - artifacts/posts/train.jsonl
      - artifacts/posts/dev.jsonl
      - artifacts/posts/test.jsonl
      - artifacts/pictures.json
      - artifacts/thumbnails.h5
      - artifacts/regions.h5
      - artifacts/grids.h5
      - artifacts/vit.h5
      - artifacts/captions.h5
      - artifacts/region_captions.h5
      - artifacts/caption_vectors.h5
    params: [evaluate]
    outs:
      - artifacts/predictions/dev.jsonl
      - artifacts/predictions/dev.gold_entities.jsonl
      - artifacts/predictions/dev.shuffled.jsonl
      - artifacts/predictions/dev.shuffled.gold_entities.jsonl
      - artifacts/predictions/dev.no_picture.jsonl
      - artifacts/predictions/dev.no_picture.gold_entities.jsonl
      - artifacts/predictions/test.jsonl
      - artifacts/predictions/test.gold_entities.jsonl
      - artifacts/predictions/test.shuffled.jsonl
      - artifacts/predictions/test.shuffled.gold_entities.jsonl
      - artifacts/predictions/test.no_picture.jsonl
      - artifacts/predictions/test.no_picture.gold_entities.jsonl
      - report/index.html
    metrics:
      - metrics.json:
          cache: false

plots:
  - artifacts/curves/plots/metrics:
      x: step
