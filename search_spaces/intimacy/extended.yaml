# The large encoder, layer-wise learning rates, head-first training and an ensemble. Needs a GPU.
format: 1
extends: tuned
settings:
  encoder: FacebookAI/xlm-roberta-large
  pooling: mean
  validation: holdout
  trials: 24
  top: 5
  experiments: leak
methods:
  xlm-r:
    encoder_lr: {range: [6e-6, 3e-5], log: true, published: 4e-5}
    epochs: {range: [2, 4], published: 10}
    layer_decay: {range: [0.9, 1], published: 1}
    head_first: {range: [0, 0.2], published: 0}
