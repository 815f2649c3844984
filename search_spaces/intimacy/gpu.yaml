# The default with a GPU: the heads of `cpu`, beside the whole fine-tuning of `extended`.
format: 1
extends: extended
default_methods: [head, xlm-r]
settings:
  encoder: auto
  second_encoder: auto
  folds: auto
  max_length: 256
  trials: 256
  fine_tunes: 24
