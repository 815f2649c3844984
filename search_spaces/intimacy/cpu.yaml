# The default with no GPU: about an hour on two cores. Trials are few and short, the lowest layers
# are frozen and the top ones dropped. The published configuration alone would take hours.
format: 1
extends: tuned
settings:
  layers: 9
  frozen: 4
  pooling: mean
  dropout: 0
  validation: holdout
  validation_rows: 600
  trial_share: 0.08
  trials: 6
  top: 2
  probe: true
  experiments: leak
methods:
  xlm-r:
    loss: focal
    gamma: {range: [0, 1]}
    encoder_lr: {range: [4e-5, 9e-5], log: true}
    head_lr: {range: [1e-4, 5e-4], log: true}
    epochs: {range: [1, 2]}
    seen_1: {range: [0, 0.1]}
    seen_2: {range: [0, 0.1]}
    seen_3: {range: [0, 0.1]}
    seen_4: {range: [0, 0.4]}
    seen_5: {range: [0, 0.4]}
    seen_6: {range: [0, 0.4]}
    seen_7: {range: [0, 0.4]}
    unseen_1: {range: [0, 0.1]}
    unseen_2: {range: [0, 0.1]}
    unseen_3: {range: [0, 0.1]}
    unseen_4: {range: [0, 0.4]}
    unseen_5: {range: [0, 0.4]}
    unseen_6: {range: [0, 0.4]}
    unseen_7: {range: [0, 0.4]}
