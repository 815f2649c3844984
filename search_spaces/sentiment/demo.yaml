# The extended space, cut down to finish in well under a minute on the synthetic corpus.
format: 1
extends: extended
settings: {models: 3}
methods:
  metadacnn:
    steps: {along: [10, 20, 30], published: [30, 60, 90]}
