# More inputs, a richer target and regularisation, open to every method. These additions were
# devised on the inner folds of Hazumi1902 and Hazumi1911. Trial 0 still has the published values.
# The additions that only Hazumi has are in trainables/datasets/hazumi/extras.py.
format: 1
extends: tuned
default_methods: [metadacnn, kernel-ridge]
settings:
  encoder: FacebookAI/xlm-roberta-base
  encoder_layer: 5
  emphasis: {}  # each block of inputs gets the same variance
  components: 256
  target: rating
  history: auto
  personal: auto
  top: 3
  models: 6
methods:
  vnn: &rows
    beta: &beta {range: [1e-3, 8e-3], log: true, published: 1e-4}
    weight_decay: &decay {range: [3, 50], log: true, published: 0}
    averaging: &averaging {value: 0.97, published: 0}
    steps: {along: [20, 40, 60, 90, 120, 160], published: [80, 160, 240, 320, 400]}
  dann: *rows
  man-l2: *rows
  man-nll: *rows
  mada: *rows
  maml: &meta
    beta: *beta
    weight_decay: *decay
    averaging: *averaging
    # The published β needs more steps than the searched ones, and gets them.
    steps: {along: [20, 30, 40, 50, 65, 80], published: [40, 80, 120, 160, 200, 240]}
  metadann: &classifier-adapts
    <<: *meta
    alpha: {range: [0.01, 1.5], log: true, published: 1e-5}
    lambda: {range: [0.01, 1], log: true, published: 0.1}
  metadacnn: *classifier-adapts
