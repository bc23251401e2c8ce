# The most accurate on the Twitter corpora: RoBERTa-large, on the text alone.
model:
  encoder: FacebookAI/roberta-large
  prefix: none
  fusion: none
train:
  learning_rate: 4.0e-5
  layer_decay: 0.92
  head_rate_factor: 10.0
  adversarial_share: 1.0
  sparse_backward: 0.0

# These win where the task is relations alone. Relations are learnt slowly, so the time of the
# adversarial pass goes to another epoch.
for_relations:
  train:
    epochs: 5
    adversarial: 0.0
