"""Metrics that ask how near each prediction is to its label, so that a user's level counts."""

from abc import abstractmethod

import numpy as np

from trainables.labels.metric import (
    GroupScores,
    Metric,
    Scorer,
    group_means,
    mean_of_known,
    ratio,
    squared_spread,
)

LEAST_PROBABILITY = 1e-6


class MeanOverRows(Metric):
    """Each row has a score of its own, so even one row, or one label throughout, can be scored."""

    @abstractmethod
    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray: ...

    def from_mean(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        values = self.by_row(predictions, label)

        def with_weights(weight: np.ndarray) -> GroupScores:
            means = group_means(values, weight, group)
            return GroupScores(self.from_mean(means), np.bincount(group, weight))

        return with_weights

    def can_score(self, label: np.ndarray) -> bool:
        return len(label) > 0


class Accuracy(MeanOverRows):
    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.asarray(_likeliest(predictions) == label)


class Brier(MeanOverRows):
    higher_is_better = False

    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.asarray((predictions - label) ** 2)


class LogLoss(MeanOverRows):
    higher_is_better = False
    bounds = (0.0, float(-np.log(LEAST_PROBABILITY)))

    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        if predictions.ndim == 1:
            given = np.where(label, predictions, 1 - predictions)
        else:
            given = predictions[label, np.arange(len(label))]
        return np.asarray(-np.log(given.clip(LEAST_PROBABILITY)))


class AbsoluteError(MeanOverRows):
    higher_is_better = False
    bounds = (0.0, np.inf)

    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(predictions - label))

    def bounds_for(self, label: np.ndarray) -> tuple[float, float]:
        return 0.0, float(np.ptp(label))


class RootMeanSquare(AbsoluteError):
    def by_row(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        return np.asarray((predictions - label) ** 2)

    def from_mean(self, mean: np.ndarray) -> np.ndarray:
        return np.asarray(np.sqrt(mean))


class ExplainedVariance(Metric):
    """R² is the share of the labels' variance that the predictions account for."""

    chance = 0.0
    bounds = (-np.inf, 1.0)

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        error = (predictions - label) ** 2

        def with_weights(weight: np.ndarray) -> GroupScores:
            left = ratio(np.bincount(group, weight * error), squared_spread(label, weight, group))
            return GroupScores(1 - left, np.bincount(group, weight))

        return with_weights

    def bounds_for(self, label: np.ndarray) -> tuple[float, float]:
        return float(1 - np.ptp(label) ** 2 / (label.var() or 1)), 1.0

    @property
    def for_one_user(self) -> Metric:
        """A user whose labels hardly vary would have an R² far below any other."""
        return RootMeanSquare("rmse", "root mean squared error")


class BalancedAccuracy(Metric):
    """It is the mean, over a group's classes, of the share of that class that was picked out."""

    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        right = _likeliest(predictions) == label
        classes = [label == one for one in np.unique(label)]

        def with_weights(weight: np.ndarray) -> GroupScores:
            recalls = np.array([group_means(right, weight * rows, group) for rows in classes])
            has_several = np.sum(~np.isnan(recalls), axis=0) > 1
            value = np.where(has_several, mean_of_known(recalls), np.nan)
            return GroupScores(value, np.bincount(group, weight))

        return with_weights


def _likeliest(predictions: np.ndarray) -> np.ndarray:
    return predictions >= 0.5 if predictions.ndim == 1 else np.asarray(predictions.argmax(0))
