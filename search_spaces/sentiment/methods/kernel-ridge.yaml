# Kernel ridge is not in the paper, so trial 0 is our own first guess.
limits:
  ridge: {least: 0.001}
hyperparameters:
  gamma: {range: [0.15, 1.5], log: true, published: 0.5}
  ridge: {range: [0.2, 10], log: true, published: 1}
