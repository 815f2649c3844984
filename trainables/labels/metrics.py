"""The metrics. Each knows its direction, its range and what chance would score."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats


class GroupScores(NamedTuple):
    value: np.ndarray  # NaN for a group that cannot be scored
    evidence: np.ndarray  # how much each value counts, when several groups' are averaged


Scorer = Callable[[np.ndarray], GroupScores]  # from each row's weight


class Metric(ABC):
    label: str  # as a table's heading has it
    pooled_key: str  # in summary.json, for the score over all rows at once
    pooled_label: str
    higher_is_better = True
    chance: float | None = None  # None if that depends on the labels
    bounds = (0.0, 1.0)

    @abstractmethod
    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        """Prepare to score each group, numbered from 0, with any weights on the rows.

        A bootstrap calls the result a thousand times, so slow work such as sorting belongs here.
        """

    def can_score(self, label: np.ndarray) -> bool:
        return len(np.unique(label)) > 1

    def by_group(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> np.ndarray:
        return self.scorer(predictions, label, group)(np.ones(len(label))).value

    def score(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Score along the last axis, for any number of models at once."""
        together = np.zeros(len(label), int)
        return np.apply_along_axis(lambda p: self.by_group(p, label, together)[0], -1, predictions)

    @property
    def sign(self) -> int:
        """A search maximises the score times this."""
        return 1 if self.higher_is_better else -1


class AreaUnderCurve(Metric):
    """The AUC is the share of pairs, one positive row and one negative, in the right order."""

    label, pooled_key, pooled_label = "AUC", "pooled_auc", "pooled AUC"
    chance = 0.5

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        rank = np.unique(predictions, return_inverse=True)[1]
        levels, level = np.unique(group * len(rank) + rank, return_inverse=True)
        first_level = np.searchsorted(levels, group * len(rank))  # of each row's group

        def with_weights(weight: np.ndarray) -> GroupScores:
            positive, negative = weight * label, weight * ~label
            at_level = np.bincount(level, negative)
            before = at_level.cumsum() - at_level
            beaten = before[level] - before[first_level] + at_level[level] / 2
            pairs = np.bincount(group, positive) * np.bincount(group, negative)
            return GroupScores(ratio(np.bincount(group, positive * beaten), pairs), pairs)

        return with_weights

    def score(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Rank sums score a whole pack of trials in one pass."""
        positives, negatives = label.sum(), (~label).sum()
        ranks = stats.rankdata(predictions, axis=-1)[..., label].sum(-1)
        return np.asarray((ranks - positives * (positives + 1) / 2) / (positives * negatives))


class BalancedAccuracy(Metric):
    label = pooled_label = "balanced accuracy"
    pooled_key = "balanced_accuracy"
    chance = 0.5

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        right = (predictions >= 0.5) == label

        def with_weights(weight: np.ndarray) -> GroupScores:
            recalls = [_means(right, weight * side, group) for side in (label, ~label)]
            return GroupScores(np.mean(recalls, axis=0), np.bincount(group, weight))

        return with_weights


class Brier(Metric):
    label = pooled_label = "Brier score"
    pooled_key = "brier"
    higher_is_better = False

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        error = (predictions - label) ** 2
        return lambda weight: GroupScores(_means(error, weight, group), np.bincount(group, weight))


class Correlation(Metric):
    label, pooled_key, pooled_label = "Pearson r", "pooled_r", "pooled r"
    chance = 0.0
    bounds = (-1.0, 1.0)

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        def with_weights(weight: np.ndarray) -> GroupScores:
            x = predictions - _means(predictions, weight, group)[group]
            y = label - _means(label, weight, group)[group]
            xy, xx, yy = (np.bincount(group, weight * term) for term in (x * y, x * x, y * y))
            return GroupScores(ratio(xy, np.sqrt(xx * yy)), np.bincount(group, weight))

        return with_weights

    def score(self, predictions: np.ndarray, label: np.ndarray, axis: int = -1) -> np.ndarray:
        """With an argument `axis`, SciPy's bootstrap scores many resamples of rows in one call."""
        pair = label.astype(float), predictions.astype(float)
        return np.asarray(stats.pearsonr(*pair, axis=axis).statistic)


AUC, BALANCED_ACCURACY, BRIER, PEARSON = (
    AreaUnderCurve(),
    BalancedAccuracy(),
    Brier(),
    Correlation(),
)

# A report finds a stored study's metrics here.
METRICS: tuple[Metric, ...] = (AUC, BALANCED_ACCURACY, BRIER, PEARSON)


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, with NaN where there is nothing to divide by."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _means(values: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    return ratio(np.bincount(group, weight * values), np.bincount(group, weight))
