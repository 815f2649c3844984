"""Scores of one user, and of all users pooled."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.stats import bootstrap, rankdata


def auc(scores: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Area under the ROC curve along the last axis, for any number of models at once."""
    positives, negatives = label.sum(), (~label).sum()
    ranks = rankdata(scores, axis=-1)[..., label].sum(-1)
    return np.asarray((ranks - positives * (positives + 1) / 2) / (positives * negatives))


def grouped_auc(scores: np.ndarray, label: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The AUC within each group, numbered from 0. NaN for one that lacks a class."""
    return _shares(*_pair_counter(scores, label, group)(np.ones(len(label))))


def new_item_scores(
    p: np.ndarray, label: np.ndarray, user: np.ndarray, item: np.ndarray, item_fold: np.ndarray
) -> dict[str, Any] | None:
    """Mean per-user AUC over the pairs of rows that one model scored, or None if there are none.

    Everyone rates the same few items, so the 95% interval resamples items as well as users.
    """
    user, item = (np.unique(values, return_inverse=True)[1] for values in (user, item))
    cells, cell = np.unique(np.c_[user, item_fold], axis=0, return_inverse=True)
    count_pairs = _pair_counter(p, label, cell)

    def score(users: np.ndarray, items: np.ndarray) -> float:
        right, pairs = count_pairs(np.bincount(items, minlength=len(items))[item])
        per_user = _shares(np.bincount(cells[:, 0], right), np.bincount(cells[:, 0], pairs))[users]
        return float(np.nanmean(per_user)) if np.isfinite(per_user).any() else np.nan

    everything = np.unique(user), np.unique(item)
    if not len(label) or np.isnan(value := score(*everything)):
        return None
    interval = [0.0, 1.0]
    if user.max() > 0:
        with warnings.catch_warnings(action="ignore"):  # a resample may hold no pair
            drawn = bootstrap(
                everything, score, n_resamples=1000, batch=20, method="percentile", rng=0
            )
        interval = np.nanquantile(drawn.bootstrap_distribution, [0.025, 0.975]).tolist()
    return {"score": value, "interval": interval}


def _pair_counter(
    scores: np.ndarray, label: np.ndarray, group: np.ndarray
) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    """A function from the rows' weights to each group's rightly ordered pairs, and all its pairs.

    A pair is a positive row and a negative one. The rows are sorted once, for any weights.
    """
    rank = np.unique(scores, return_inverse=True)[1]
    levels, level = np.unique(group * len(rank) + rank, return_inverse=True)
    first_level = np.searchsorted(levels, group * len(rank))  # of each row's group

    def count(weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        positive, negative = weight * label, weight * ~label
        at_level = np.bincount(level, negative)
        before = at_level.cumsum() - at_level
        beaten = before[level] - before[first_level] + at_level[level] / 2
        pairs = np.bincount(group, positive) * np.bincount(group, negative)
        return np.bincount(group, positive * beaten), pairs

    return count


def _shares(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def pooled_scores(p: np.ndarray, label: np.ndarray, user: np.ndarray) -> dict[str, Any]:
    """Scores that see a user's overall leaning, with 95% intervals from resampling users."""
    users = user.max() + 1
    count_pairs = _pair_counter(p, label, np.zeros(len(p), int))

    def scores(drawn: np.ndarray) -> np.ndarray:
        """Each row counts as often as its user was drawn, which spares sorting them again."""
        weight = np.bincount(drawn, minlength=users)[user]
        positive, negative = (weight * side / max(weight @ side, 1) for side in (label, ~label))
        return np.array(
            [
                count_pairs(positive + negative)[0][0],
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
