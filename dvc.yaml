stages:
  sources:
    desc: Check the parameters, and hash the user's files, if they are here.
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
    params:
      - prepare
      - corpus.types
      - corpus.tags
      - corpus.encoding
    outs:
      - artifacts/posts/train.jsonl
      - artifacts/posts/dev.jsonl
      - artifacts/posts/test.jsonl
      - artifacts/pictures.json
      - artifacts/splits.json:
          persist: true
  thumbnails:
    desc: Small pictures for the report.
    cmd: sidelight stage thumbnails
    deps:
      - artifacts/sources/thumbnails.stamp
      - artifacts/pictures.json
    params:
      - thumbnails
    outs:
      - artifacts/features/thumbnails:
          persist: true
  captions:
    desc: A sentence per picture.
    cmd: sidelight stage captions
    deps:
      - artifacts/sources/captions.stamp
      - artifacts/pictures.json
    params:
      - captions
    outs:
      - artifacts/features/captions:
          persist: true
  regions:
    desc: The top k boxes by confidence, each with its class, score and feature.
    cmd: sidelight stage regions
    deps:
      - artifacts/sources/regions.stamp
      - artifacts/pictures.json
    params:
      - regions
    outs:
      - artifacts/features/regions:
          persist: true
  region_captions:
    desc: A sentence per crop, or the detector's class name.
    cmd: sidelight stage region_captions
    deps:
      - artifacts/sources/region_captions.stamp
      - artifacts/pictures.json
      - artifacts/features/regions/manifest.json
    params:
      - region_captions
    outs:
      - artifacts/features/region_captions:
          persist: true
  grids:
    desc: The ResNet's global vector and dilated grid.
    cmd: sidelight stage grids
    deps:
      - artifacts/sources/grids.stamp
      - artifacts/pictures.json
    params:
      - grids
    outs:
      - artifacts/features/grids:
          persist: true
  vit:
    desc: Each ViT layer, pooled, for the picture and its crops.
    cmd: sidelight stage vit
    deps:
      - artifacts/sources/vit.stamp
      - artifacts/pictures.json
      - artifacts/features/regions/manifest.json
    params:
      - vit
    outs:
      - artifacts/features/vit:
          persist: true
  caption_vectors:
    desc: The captions' token vectors.
    cmd: sidelight stage caption_vectors
    deps:
      - artifacts/sources/caption_vectors.stamp
      - artifacts/pictures.json
      - artifacts/features/captions/manifest.json
      - artifacts/features/region_captions/manifest.json
    params:
      - caption_vectors
    outs:
      - artifacts/features/caption_vectors:
          persist: true
  ocr:
    desc: The lines of text in each picture.
    cmd: sidelight stage ocr
    deps:
      - artifacts/sources/ocr.stamp
      - artifacts/pictures.json
    params:
      - ocr
    outs:
      - artifacts/features/ocr:
          persist: true
  embeddings:
    desc: Each picture's embedding.
    cmd: sidelight stage embeddings
    deps:
      - artifacts/sources/embeddings.stamp
      - artifacts/pictures.json
    params:
      - embeddings
    outs:
      - artifacts/features/embeddings:
          persist: true
  features:
    foreach: ${features}
    do:
      desc: A feature of your own.
      cmd: sidelight stage ${key}
      deps:
        - artifacts/sources/${key}.stamp
        - artifacts/pictures.json
        - artifacts/features/captions/manifest.json
        - artifacts/features/regions/manifest.json
        - artifacts/features/region_captions/manifest.json
        - artifacts/features/grids/manifest.json
        - artifacts/features/vit/manifest.json
        - artifacts/features/caption_vectors/manifest.json
        - artifacts/features/ocr/manifest.json
        - artifacts/features/embeddings/manifest.json
      params:
        - features.${key}
      outs:
        - artifacts/plugins/${key}:
            persist: true
  words:
    desc: The nearest neighbours among the training posts' tokens.
    cmd: sidelight stage words
    deps:
      - artifacts/sources/words.stamp
      - artifacts/posts/train.jsonl
    params:
      - words
      - model.encoder
      - train.start_from
    outs:
      - artifacts/words
  bank:
    desc: SAGC's bank of the training pictures.
    cmd: sidelight stage bank
    deps:
      - artifacts/sources/bank.stamp
      - artifacts/posts/train.jsonl
      - artifacts/pictures.json
      - artifacts/features/grids/manifest.json
    params:
      - bank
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
      - artifacts/features/captions/manifest.json
      - artifacts/features/regions/manifest.json
      - artifacts/features/region_captions/manifest.json
      - artifacts/features/grids/manifest.json
      - artifacts/features/vit/manifest.json
      - artifacts/features/caption_vectors/manifest.json
      - artifacts/features/ocr/manifest.json
      - artifacts/features/embeddings/manifest.json
      - artifacts/plugins
      - artifacts/words
      - artifacts/bank.faiss
      - artifacts/bank.json
    params:
      - train
      - model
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
      - artifacts/features/thumbnails/manifest.json
      - artifacts/features/captions/manifest.json
      - artifacts/features/regions/manifest.json
      - artifacts/features/region_captions/manifest.json
      - artifacts/features/grids/manifest.json
      - artifacts/features/vit/manifest.json
      - artifacts/features/caption_vectors/manifest.json
      - artifacts/features/ocr/manifest.json
      - artifacts/features/embeddings/manifest.json
      - artifacts/plugins
    params:
      - evaluate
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
      - artifacts/counts.json
      - report/index.html
      - artifacts/text_only.json:
          persist: true
    metrics:
      - metrics.json:
          cache: false
plots:
  - artifacts/curves/plots/metrics:
      x: step
