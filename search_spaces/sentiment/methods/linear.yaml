# As in personal-gp.yaml. A learnt portfolio did worse than random trials on tables that it had not
# seen, so there is none, and trial 0 is the marginal likelihood's own answer.
limits:
  shrinkage: {above: 0}
  relevance: {least: 0, most: 3}
  item_effects: {above: 0}
  caution: {above: 0}
  tastes: {least: 0, most: 16, integer: true}
hyperparameters:
  shrinkage: {range: [0.2, 8], log: true, published: 1}
  relevance: {range: [0.2, 1.4], published: 1}
  item_effects: {range: [0.3, 4], log: true, published: 1}
  caution: {range: [0.4, 4], log: true, published: 1}
  tastes: {choices: [0, 1, 3], published: 0}
