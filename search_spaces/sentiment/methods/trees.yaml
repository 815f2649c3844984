# The first four trials are from python -m benchmarks --only portfolio.
limits:
  rounds: {least: 1, most: 100000, integer: true}
  learning_rate: {above: 0, most: 1}
  leaves: {least: 2, most: 4096, integer: true}
  leaf_rows: {least: 3, integer: true}
  columns: {above: 0, most: 1}
  splits: {choices: [best, random]}
hyperparameters:
  rounds: 120
  learning_rate: {range: [0.015, 0.2], log: true, published: 0.029, portfolio: [0.053, 0.016, 0.087]}
  leaves: {range: [3, 40], log: true, published: 13, portfolio: [3, 10, 12]}
  leaf_rows: {range: [5, 100], log: true, published: 20, portfolio: [8, 14, 33]}
  columns: {range: [0.2, 1], published: 0.59, portfolio: [0.59, 0.46, 0.58]}
  splits: {choices: [best, random], published: random, portfolio: [random, random, best]}
