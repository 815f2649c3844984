"""What the two ways of fine-tuning share."""

import numpy as np

from trainables.encoders.networks import is_joined
from trainables.labels.kinds import Graded
from trainables.text.backbone import Backbone
from trainables.text.protocol import Protocol
from trainables.text.regressor import Architecture


def architecture_for(
    protocol: Protocol,
    backbone: Backbone,
    rows: np.ndarray,
    pooling: str,
    rank: int = 0,
    standardised: bool = False,
) -> Architecture:
    """A graded label is predicted on the scale of the `rows`."""
    mean, spread, label = 0.0, 1.0, protocol.rows.label[rows]
    if isinstance(protocol.kind, Graded):
        mean, spread = float(label.mean()), float(label.std())
    outputs = len(protocol.target(rows[:1]))
    return Architecture(
        backbone.config, pooling, backbone.frozen, mean, spread, outputs, rank, standardised
    )


def layer_operations(backbone: Backbone, trained: bool) -> float:
    """Count the operations that take an average text through every layer, or the `trained` ones."""
    layers = backbone.config["num_hidden_layers"]
    if trained:  # a padded encoder runs its frozen layers too, though only forward
        layers -= backbone.frozen if is_joined(backbone.config) else backbone.frozen * 2 / 3
    width = backbone.config["hidden_size"]
    return float(24 * width**2 * layers * backbone.tokens.lengths.mean())
