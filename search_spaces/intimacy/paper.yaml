# The intimacy paper's system: Table 4, section 4.2 and Appendix A.1. Nothing is searched.
format: 1
extends: null
untuned: true
default_methods: [xlm-r]
settings: {experiments: all}
methods:
  xlm-r:
    loss: focal-paper
    gamma: 2
    encoder_lr: 4e-5
    head_lr: 1e-4
    epochs: 10          # the paper says 9 to 11
    weight_decay: 0.01  # the paper gives none; this is AdamW's default
    layer_decay: 1
    head_first: 0
    # The appendix's counts, times its number of target languages, over the band's size in MINT.
    seen_1: 0
    seen_2: 0
    seen_3: 0.31
    seen_4: 1.24
    seen_5: 0.84
    seen_6: 1.78
    seen_7: 5
    unseen_1: 0.26
    unseen_2: 0.34
    unseen_3: 0.62
    unseen_4: 0.9
    unseen_5: 0.72
    unseen_6: 1.78
    unseen_7: 4
