# For the synthetic tweets and their tiny, untrained encoder, which needs far higher rates.
format: 1
extends: tuned
settings: {encoder: demo, pooling: mean, validation: holdout, trials: 8, top: 2, batch_size: 32}
methods:
  xlm-r:
    encoder_lr: {range: [1e-3, 2e-2], log: true, published: 1e-2}
    head_lr: {range: [1e-3, 2e-2], log: true, published: 1e-2}
    epochs: {range: [2, 4], published: 3}
