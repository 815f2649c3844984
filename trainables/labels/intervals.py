"""95% percentile bootstrap intervals. Users are the unit, since a user's rows are alike."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from trainables.core.summary import Score
from trainables.labels.metric import Metric, mean_of_known, ratio

MEAN_RESAMPLES, ROW_RESAMPLES = 4000, 1000  # the second kind scores every row again


def mean_interval(
    values: ArrayLike, bounds: tuple[float, float] = (0.0, 1.0)
) -> tuple[float, float]:
    """Return the interval of the mean of the users' `values`, in which NaN means no score.

    One user says nothing of the next, so their interval is all that `bounds` allow.
    """
    sample = np.asarray(values, float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return bounds
    drawn = stats.bootstrap(
        (sample,), np.mean, n_resamples=MEAN_RESAMPLES, batch=500, method="percentile", rng=0
    )
    return float(drawn.confidence_interval.low), float(drawn.confidence_interval.high)


def pooled_score(
    metric: Metric, predictions: np.ndarray, label: np.ndarray, user: np.ndarray
) -> Score:
    """Score all rows at once, so that a user's overall leaning counts. Users count from 0."""
    (scores,) = resampled_by_group(metric, predictions, label, np.zeros(len(label), int), user)
    # A resample with no score, such as one with a single class, widens the interval at both ends.
    lowest, highest = metric.bounds_for(label)
    low, _ = middle_95(np.nan_to_num(scores[1:], nan=lowest))
    _, high = middle_95(np.nan_to_num(scores[1:], nan=highest))
    return Score(score=float(scores[0]), interval=(low, high))


def pooled_gain(
    metric: Metric, first: np.ndarray, second: np.ndarray, label: np.ndarray, user: np.ndarray
) -> Score:
    """Return how much better the `first` predictions score than the `second`, on the same users."""
    users, everyone = np.arange(user.max() + 1), np.zeros(len(label), int)
    scorers = [metric.scorer(own, label, everyone) for own in (first, second)]

    def gain(drawn: np.ndarray) -> float:
        weight = np.bincount(drawn, minlength=len(users))[user]
        ours, theirs = (float(scorer(weight).value[0]) for scorer in scorers)
        return metric.sign * (ours - theirs)

    drawn, (lowest, highest) = _resampled(gain, [users]), metric.bounds_for(label)
    interval = (lowest - highest, highest - lowest) if np.isnan(drawn).all() else middle_95(drawn)
    return Score(score=gain(users), interval=interval)


def score_on_new_items(
    metric: Metric,
    predictions: np.ndarray,
    label: np.ndarray,
    user: np.ndarray,
    item: np.ndarray,
    item_fold: np.ndarray,
) -> Score | None:
    """Return the score, or None if nobody can be scored.

    Each fold of items had its own model, so a user's rows are ranked within each fold alone.
    Everyone rates the same few items, so the interval resamples items as well as users.
    """
    if not len(label):
        return None
    user, item = (np.unique(values, return_inverse=True)[1] for values in (user, item))
    cells, cell = np.unique(np.c_[user, item_fold], axis=0, return_inverse=True)
    scorer = metric.scorer(predictions, label, cell if metric.per_user else 0 * cell)
    user_of_cell = cells[:, 0]

    def score(users: np.ndarray, items: np.ndarray) -> float:
        weight = np.bincount(items, minlength=len(items))[item]
        if not metric.per_user:
            return float(scorer(weight * np.bincount(users, minlength=len(users))[user]).value[0])
        value, evidence = scorer(weight)
        evidence = np.where(np.isnan(value), 0, evidence)
        totals = np.bincount(user_of_cell, np.nan_to_num(value) * evidence)
        per_user = ratio(totals, np.bincount(user_of_cell, evidence))[users]
        return float(mean_of_known(per_user))

    samples = [np.unique(user), np.unique(item)]
    if np.isnan(score(*samples)):
        return None
    drawn = _resampled(score, samples, batch=20)
    interval = metric.bounds_for(label) if np.isnan(drawn).all() else middle_95(drawn)
    return Score(score=score(*samples), interval=interval)


def resampled_by_group(
    metric: Metric, predictions: np.ndarray, label: np.ndarray, group: np.ndarray, user: np.ndarray
) -> np.ndarray:
    """Return (groups, 1 + resamples): each group's score, and then its score in each resample."""
    users, scorer = np.arange(user.max() + 1), metric.scorer(predictions, label, group)

    def scores(drawn: np.ndarray) -> np.ndarray:
        """Each row counts as often as its user was drawn."""
        return scorer(np.bincount(drawn, minlength=len(users))[user]).value

    own = scores(users)[:, None]
    return np.hstack([own, _resampled(scores, [users]) + 0 * own])


def middle_95(resampled: np.ndarray) -> tuple[float, float]:
    """Pass over any resample that could not be scored."""
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return float(low), float(high)


def _resampled(
    score: Callable[..., ArrayLike], samples: Sequence[np.ndarray], batch: int | None = None
) -> np.ndarray:
    """Score each resample. The first of the `samples` is the users, and one alone gives none."""
    if len(samples[0]) < 2:
        return np.array([np.nan])
    with warnings.catch_warnings(action="ignore"):  # of the resamples that have no score
        drawn = stats.bootstrap(
            samples, score, n_resamples=ROW_RESAMPLES, batch=batch, method="percentile", rng=0
        )
    return np.asarray(drawn.bootstrap_distribution)
