# An encoder's upper layers, trained from the best head, whose loss, γ and ratios it takes.
limits:
  tunes: {choices: [first, second]}
  rank: {least: 0, most: 256, integer: true}
  epochs: {above: 0, most: 100}
  pseudo: {least: 0, most: 10}
hyperparameters:
  tunes: {choices: [first, second], published: first, portfolio: [second, first, second]}
  rank: 16
  encoder_lr: {range: [3e-4, 9e-4], log: true, published: 5e-4, portfolio: [5e-4]}
  head_lr: {range: [3e-5, 2e-4], log: true, published: 1e-4, portfolio: [1e-4]}
  epochs: 2
  pseudo: {range: [0.1, 1], published: 0.5}
  weight_decay: 0.01
  layer_decay: 1
  head_first: 0
