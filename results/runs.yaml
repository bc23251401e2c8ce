# A run is a group's name and one of its seeds, such as twitter2017-best-0.
twitter2017-bert-crf:
  corpus: twitter2017
  preset: text
  seeds: [0]
  settings:
    model.encoder: google-bert/bert-base-cased
    train.learning_rate: 5.0e-5
    train.layer_decay: 1
    train.head_rate_factor: 10
    train.adversarial: 0
twitter2017-best:
  corpus: twitter2017
  preset: best
  seeds: [0, 1, 2]
twitter2015-best:
  corpus: twitter2015
  preset: best
  seeds: [0]
mnre-best:
  corpus: mnre
  preset: best
  seeds: [0]
mnre-text:
  corpus: mnre
  preset: text
  seeds: [0]
  settings:
    train.epochs: 2
twitter2017-text:
  corpus: twitter2017
  preset: text
  seeds: [0]
twitter2017-noise:
  corpus: twitter2017
  preset: both
  visual_input: noise
  seeds: [0]
  settings: # The pictures are 224 pixels wide.
    regions.size: 224
    grids.size: 224
twitter2017-vdain-paper:
  corpus: twitter2017
  preset: vdain-paper
  visual_input: captions
  seeds: [1]
  settings: # These stages need pixels.
    regions.backend: none
    region_captions.backend: none
    vit.backend: none
paintings-text:
  corpus: paintings
  preset: text
  seeds: [0]
  settings: &paintings
    model.encoder: google-bert/bert-base-multilingual-cased
    train.epochs: 3
    train.batch_size: 4
    train.adversarial: 0
paintings-vdain:
  corpus: paintings
  preset: vdain
  visual_input: pixels
  seeds: [0]
  settings:
    <<: *paintings
    captions.precision: int8
    regions.size: 448
paintings-deha:
  corpus: paintings
  preset: deha
  visual_input: pixels
  seeds: [0]
  settings:
    <<: *paintings
    regions.size: 448
buried-vdain:
  corpus: buried
  preset: vdain
  visual_input: pixels
  seeds: [0, 1, 2]
  settings: &buried
    model.encoder: sentence-transformers/all-MiniLM-L6-v2
    train.epochs: 5
    train.batch_size: 4
    train.adversarial: 0
buried-deha:
  corpus: buried
  preset: deha
  visual_input: pixels
  seeds: [0, 1, 2]
  settings: *buried
twitter2017-small-text:
  corpus: twitter2017
  preset: text
  seeds: [0, 1, 2]
  settings: &small
    model.encoder: sentence-transformers/all-MiniLM-L6-v2
    prepare.train_fraction: 0.3
    train.adversarial: 0
twitter2017-small-noise:
  corpus: twitter2017
  preset: fast
  visual_input: noise
  seeds: [0, 1, 2]
  settings: *small
twitter2017-frozen:
  corpus: twitter2017
  preset: text
  seeds: [0]
  settings:
    train.frozen_layers: 4
