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
  # The first wave has none of these, since a search would never draw so many zeros by chance.
  gamma: &from-zero {range: [0, 1], published: 0, portfolio: [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]}
  seen_1: *from-zero
  seen_2: *from-zero
  seen_3: *from-zero
  seen_4: *from-zero
  seen_5: *from-zero
  seen_6: *from-zero
  seen_7: *from-zero
  unseen_1: *from-zero
  unseen_2: *from-zero
  unseen_3: *from-zero
  unseen_4: *from-zero
  unseen_5: *from-zero
  unseen_6: *from-zero
  unseen_7: *from-zero
