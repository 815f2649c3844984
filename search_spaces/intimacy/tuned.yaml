# The paper's model, with a focal loss that works and its hyperparameters searched. Trial 0 has the
# published values. A ratio's range is cut to what the translation table can supply.
format: 1
extends: paper
untuned: false
settings: {experiments: all, trials: 32}
methods:
  xlm-r:
    loss: {value: focal, published: focal-paper}
    gamma: {range: [0, 3], published: 2}
    encoder_lr: {range: [8e-6, 5e-5], log: true, published: 4e-5}
    head_lr: {range: [3e-5, 1e-3], log: true, published: 1e-4}
    epochs: {range: [2, 5], published: 10}
    seen_1: {range: [0, 1], published: 0}
    seen_2: {range: [0, 1], published: 0}
    seen_3: {range: [0, 1], published: 0.31}
    seen_4: {range: [0, 2], published: 1.24}
    seen_5: {range: [0, 2], published: 0.84}
    seen_6: {range: [0, 2], published: 1.78}
    seen_7: {range: [0, 5], published: 5}
    unseen_1: {range: [0, 1], published: 0.26}
    unseen_2: {range: [0, 1], published: 0.34}
    unseen_3: {range: [0, 1], published: 0.62}
    unseen_4: {range: [0, 2], published: 0.9}
    unseen_5: {range: [0, 2], published: 0.72}
    unseen_6: {range: [0, 2], published: 1.78}
    unseen_7: {range: [0, 4], published: 4}
