"""Scores of one user, and of all users pooled."""

from typing import Any

import numpy as np
from scipy.stats import bootstrap, rankdata


def auc(scores: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Area under the ROC curve along the last axis, for any number of models at once."""
    positives, negatives = label.sum(), (~label).sum()
    ranks = rankdata(scores, axis=-1)[..., label].sum(-1)
    return np.asarray((ranks - positives * (positives + 1) / 2) / (positives * negatives))


def pooled_scores(p: np.ndarray, label: np.ndarray, user: np.ndarray) -> dict[str, Any]:
    """Scores that see a user's overall leaning, with 95% intervals from resampling users."""
    users = user.max() + 1
    _, level = np.unique(p, return_inverse=True)

    def scores(drawn: np.ndarray) -> np.ndarray:
        """Each row counts as often as its user was drawn, which spares sorting them again."""
        weight = np.bincount(drawn, minlength=users)[user]
        positive, negative = (weight * side / max(weight @ side, 1) for side in (label, ~label))
        at_level = np.bincount(level, negative)
        return np.array(
            [
                positive @ (at_level.cumsum() - at_level / 2)[level],
                (positive @ (p >= 0.5) + negative @ (p < 0.5)) / 2,
                weight @ (p - label) ** 2 / max(weight.sum(), 1),
            ]
        )

    everyone = np.arange(users)
    values, bounds = scores(everyone), ([0.0] * 3, [1.0] * 3)
    if users > 1:
        drawn = bootstrap((everyone,), scores, n_resamples=1000, method="percentile", rng=0)
        bounds = drawn.confidence_interval
    found: dict[str, Any] = {}
    for k, name in enumerate(("pooled_auc", "balanced_accuracy", "brier")):
        found |= {name: float(values[k]), f"{name}_interval": [float(bound[k]) for bound in bounds]}
    return found
