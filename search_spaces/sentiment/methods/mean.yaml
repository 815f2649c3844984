# How far a support is shrunk is estimated from the training users, so there is nothing to search.
limits:
  caution: {above: 0}
hyperparameters:
  caution: 1
