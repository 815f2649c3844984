# Kernel ridge regression on frozen encoders: docs/intimacy.md. A ratio's range is cut to what the
# translation table can supply.
limits:
  depth: {least: 0, most: 1}
  second_depth: {least: 0, most: 1}
  span: {above: 0}
  pool: {choices: [mean, both, max]}
  second_share: {least: 0, most: 1}
  kernel: {choices: [rbf, laplace, linear]}
  sharpness: {above: 0}
  penalty: {least: 0.01}
hyperparameters:
  depth: {range: [0, 1], published: 0.7}
  span: {range: [0.1, 1], log: true, published: 0.35}
  pool: {choices: [mean, both, max], published: mean}
  second_share: {range: [0.05, 0.8], published: 0.4}
  second_depth: {range: [0, 1], published: 0.7}
  kernel: {choices: [rbf, laplace, linear], published: rbf}
  sharpness: {range: [0.1, 1.2], log: true, published: 0.5}
  penalty: {range: [0.15, 8], log: true, published: 1}
  loss: focal
  gamma: {range: [0, 1], published: 0}
  seen_1: &ratio {range: [0, 1], published: 0}
  seen_2: *ratio
  seen_3: *ratio
  seen_4: *ratio
  seen_5: *ratio
  seen_6: *ratio
  seen_7: *ratio
  unseen_1: *ratio
  unseen_2: *ratio
  unseen_3: *ratio
  unseen_4: *ratio
  unseen_5: *ratio
  unseen_6: *ratio
  unseen_7: *ratio
