"""Metrics that ask whether rows are in the right order, whatever the predictions' scale."""

import numpy as np
import pandas as pd
from scipy import stats

from trainables.labels.metric import (
    GroupScores,
    Metric,
    Scorer,
    group_means,
    mean_of_known,
    ratio,
    squared_spread,
)


class AreaUnderCurve(Metric):
    """The AUC is the share of pairs, one positive row and one negative, in the right order."""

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
        """Rank sums score many columns in one pass."""
        positives, negatives = label.sum(), (~label).sum()
        ranks = stats.rankdata(predictions, axis=-1)[..., label].sum(-1)
        return np.asarray((ranks - positives * (positives + 1) / 2) / (positives * negatives))


class MacroAUC(Metric):
    """Each class that a group has is scored against the rest, and those AUCs are averaged."""

    chance = 0.5

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        one_class = AreaUnderCurve(self.name, self.label)
        scorers = [one_class.scorer(own, label == k, group) for k, own in enumerate(predictions)]

        def with_weights(weight: np.ndarray) -> GroupScores:
            values, pairs = zip(*(scorer(weight) for scorer in scorers), strict=True)
            return GroupScores(mean_of_known(np.array(values)), np.sum(pairs, axis=0))

        return with_weights


class Correlation(Metric):
    """A group whose predictions are all the same scores 0. One whose labels are has no score."""

    chance = 0.0
    bounds = (-1.0, 1.0)

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        predictions = predictions.astype(float)

        def with_weights(weight: np.ndarray) -> GroupScores:
            x = predictions - group_means(predictions, weight, group)[group]
            y = label - group_means(label, weight, group)[group]
            xx, yy = (squared_spread(values, weight, group) for values in (predictions, label))
            r = ratio(np.bincount(group, weight * x * y), np.sqrt(xx * yy))
            return GroupScores(np.where((xx == 0) & (yy > 0), 0.0, r), np.bincount(group, weight))

        return with_weights


class Pearson(Correlation):
    def score(self, predictions: np.ndarray, label: np.ndarray, axis: int = -1) -> np.ndarray:
        """With an argument `axis`, SciPy's bootstrap scores many resamples of rows in one call."""
        pair = label.astype(float), predictions.astype(float)
        return np.asarray(stats.pearsonr(*pair, axis=axis).statistic)


class Spearman(Correlation):
    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        ranks = pd.DataFrame({"x": predictions, "y": label}).groupby(group).rank()
        return super().scorer(ranks["x"].to_numpy(), ranks["y"].to_numpy(), group)
