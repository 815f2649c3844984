# Every hyperparameter of the text study, and the values that make sense for it.
loss: {choices: [mse, focal-paper, focal]}
gamma: {least: 0, most: 20}         # γ of the focal losses
encoder_lr: {least: 0}
head_lr: {above: 0}
epochs: {least: 1, most: 100, integer: true}
weight_decay: {least: 0}            # AdamW's; never on embeddings, biases or LayerNorm
layer_decay: {above: 0, most: 1}    # each layer's learning rate, as a share of the next one up's
head_first: {least: 0, most: 0.9}   # share of the steps in which only the head trains
# Translations added for each training text of a label band (1 is the lowest), into languages
# that the training data has (seen) or lacks (unseen).
seen_1: {least: 0}
seen_2: {least: 0}
seen_3: {least: 0}
seen_4: {least: 0}
seen_5: {least: 0}
seen_6: {least: 0}
seen_7: {least: 0}
unseen_1: {least: 0}
unseen_2: {least: 0}
unseen_3: {least: 0}
unseen_4: {least: 0}
unseen_5: {least: 0}
unseen_6: {least: 0}
unseen_7: {least: 0}
