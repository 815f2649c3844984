# The MetaDACNN paper's values. Nothing is searched, except that the number of steps, which the
# paper does not give, is read off the learning curve on the inner folds.
format: 1
extends: null
untuned: true  # each method in methods/ keeps the values of its trial 0
default_methods: [metadacnn]
settings: {models: 3}
methods:
  svc: {c: 1, gamma: 1, smote_ratio: 1}  # scikit-learn's defaults
  vnn: &rows
    beta: 1e-4
    smote_ratio: 1
    weight_decay: 0
    averaging: 0
    steps: {along: [20, 40, 60, 90, 120, 160, 200]}
  dann: &adversarial
    <<: *rows
    lambda: 0.1
  man-l2: *adversarial
  man-nll: *adversarial
  mada: *adversarial
  maml: &meta
    <<: *rows
    alpha: 1e-5
    steps: {along: [15, 30, 45, 60, 80, 100, 120]}
  metadann: &meta-adversarial
    <<: *meta
    lambda: 0.1
  metadacnn:
    <<: *meta-adversarial
    tau: 0.5  # the paper gives none; this is SimCLR's, which it follows
