# Every hyperparameter of the paper's methods, and the values that make sense for it.
alpha: {least: 0}              # α: rate of a user's local update
beta: {above: 0}               # β: Adam's rate in the global update
lambda: {least: 0}             # λ: weight of the adversarial term
tau: {least: 0.025}            # τ: temperature; below this, exp(-2/τ) underflows float32
smote_ratio: {least: 0, most: 1}  # share of each user's class gap that SMOTE fills
weight_decay: {least: 0}       # AdamW's
averaging: {least: 0, most: 0.9999}  # predict with a running mean of the weights, of this memory
steps: {least: 1, most: 100000, integer: true, curve: true}
c: {above: 0}                  # SVC's penalty
gamma: {above: 0}              # RBF width, in units of 1 / (features × their variance)
