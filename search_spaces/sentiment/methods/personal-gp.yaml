# Most of these scale what the marginal likelihood learnt: docs/methods.md. The first four trials
# are from python -m benchmarks --only portfolio.
limits:
  shrinkage: {above: 0}
  sharpness: {above: 0}
  relevance: {least: 0, most: 3}
  item_effects: {above: 0}
  caution: {above: 0}
  tastes: {least: 0, most: 16, integer: true}
hyperparameters:
  shrinkage: {range: [0.2, 8], log: true, published: 1.2, portfolio: [7.6, 0.64, 0.78]}
  sharpness: {range: [0.25, 4], log: true, published: 1.2, portfolio: [0.28, 0.84, 1.8]}
  relevance: {range: [0.2, 1.4], published: 0.58, portfolio: [1.1, 0.73, 1.3]}
  item_effects: {range: [0.3, 4], log: true, published: 2.9, portfolio: [2.2, 2.1, 3.0]}
  caution: {range: [0.4, 4], log: true, published: 1.6, portfolio: [1.2, 0.52, 1.0]}
  tastes: {choices: [0, 1, 3], published: 1, portfolio: [1, 0, 3]}
