# The paper's inputs and labels, with its hyperparameters searched. Trial 0 has the published values.
format: 1
extends: paper
untuned: false
settings: {top: 6, models: 12}
methods:
  svc:
    c: {range: [0.1, 10], log: true, published: 1}
    gamma: {range: [0.1, 3], log: true, published: 1}
    smote_ratio: &smote {range: [0, 1], published: 1}
  vnn: &rows
    beta: {range: [5e-5, 1e-3], log: true, published: 1e-4}
    smote_ratio: *smote
  dann: &adversarial
    <<: *rows
    lambda: &lambda {range: [0.01, 3], log: true, published: 0.1}
  man-l2: *adversarial
  man-nll: *adversarial
  mada: *adversarial
  maml: &meta
    <<: *rows
    alpha: {range: [1e-5, 0.3], log: true, published: 1e-5}
  metadann: &meta-adversarial
    <<: *meta
    lambda: *lambda
  metadacnn:
    <<: *meta-adversarial
    tau: {range: [0.05, 2], log: true, published: 0.5}  # the paper gives none: see paper.yaml
