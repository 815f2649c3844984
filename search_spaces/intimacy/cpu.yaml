# The default with no GPU: an hour or less. Heads are searched on frozen encoders, and the upper
# layers are then fine-tuned as often as the time allows. docs/intimacy.md says how `auto` is settled.
format: 1
extends: tuned
default_methods: [head, fine-tune]
settings:
  encoder: auto
  second_encoder: auto
  layers: auto
  frozen: auto
  folds: auto
  fine_tunes: auto
  pooling: mean
  dropout: 0
  max_length: 256
  validation: holdout
  trials: 192
  top: 2
  experiments: leak
methods:
  xlm-r:
    loss: focal
    gamma: {range: [0, 1]}
    encoder_lr: {range: [2e-5, 6e-5], log: true}
    head_lr: {range: [1e-4, 5e-4], log: true}
    epochs: {range: [1, 2]}
