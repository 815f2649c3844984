"""The kinds of label. A method gives scores on any scale, and the kind says what they mean."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch.nn.functional as F
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import linregress
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from trainables.labels.metrics import AUC, BALANCED_ACCURACY, BRIER, PEARSON, Metric


class LabelKind(ABC):
    metric: ClassVar[Metric]  # what a study searches for, unless it is given another
    pooled_metrics: ClassVar[tuple[Metric, ...]]
    threshold: float | None = None  # all that an exported model stores of its kind

    @abstractmethod
    def labels(self, rating: np.ndarray) -> np.ndarray:
        """Turn the numbers in the label column into what is predicted."""

    @abstractmethod
    def is_high(self, label: np.ndarray) -> np.ndarray:
        """Part labels into two sides, for whatever balances or contrasts classes."""

    @abstractmethod
    def describe(self, label: np.ndarray) -> str: ...

    @abstractmethod
    def link(self, scores: np.ndarray) -> np.ndarray:
        """Turn calibrated scores into predictions."""

    @abstractmethod
    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        """Return each score's loss."""

    @abstractmethod
    def loss_gradient(self, scores: Tensor, target: Tensor) -> Tensor:
        """Return the derivative of `loss` by each score, which a local update writes out."""

    @abstractmethod
    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, float]:
        """Return the slope and the offset that make `scores` ready for `link`.

        The slope is at least two of its standard errors. A negative one would turn the ranking
        over. With a flat one, pooled rows would be ranked by their folds' offsets alone, which is
        worse than chance: a fold with more high labels leaves fewer to train on.
        """


@dataclass(frozen=True)
class Binary(LabelKind):
    """A rating at or above the `threshold` is positive. Scores are log-odds."""

    threshold: float

    metric = AUC
    pooled_metrics = (AUC, BALANCED_ACCURACY, BRIER)

    def labels(self, rating: np.ndarray) -> np.ndarray:
        return rating >= self.threshold

    def is_high(self, label: np.ndarray) -> np.ndarray:
        return label.astype(bool)

    def describe(self, label: np.ndarray) -> str:
        return f"{label.sum():,} positive ({label.mean():.0%})"

    def link(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(expit(scores))

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            scores, target.expand_as(scores), reduction="none"
        )

    def loss_gradient(self, scores: Tensor, target: Tensor) -> Tensor:
        return scores.sigmoid() - target

    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, float]:
        share = label.mean()
        standard_error = 1 / np.sqrt(len(label) * share * (1 - share) * _variance(scores))
        fitted = LogisticRegression().fit(scores[:, None], label).coef_[0, 0]
        slope = float(max(fitted, 2 * standard_error))
        reach = slope * np.abs(scores).max() + 30
        offset = brentq(lambda offset: expit(slope * scores + offset).mean() - share, -reach, reach)
        return slope, float(offset)


@dataclass(frozen=True)
class Graded(LabelKind):
    """The rating itself is predicted. Scores are on its scale."""

    metric = PEARSON
    pooled_metrics = (PEARSON,)

    def labels(self, rating: np.ndarray) -> np.ndarray:
        return rating.astype(float)

    def is_high(self, label: np.ndarray) -> np.ndarray:
        return np.asarray(label > label.mean())

    def describe(self, label: np.ndarray) -> str:
        return f"labels {label.min():g} to {label.max():g} (mean {label.mean():.3g})"

    def link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square() / 2

    def loss_gradient(self, scores: Tensor, target: Tensor) -> Tensor:
        return scores - target

    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, float]:
        standard_error = label.std() / np.sqrt(len(label) * _variance(scores))
        fitted = linregress(scores, label).slope if np.ptp(scores) else 0.0
        slope = float(max(fitted, 2 * standard_error))
        return slope, float(label.mean() - slope * scores.mean())


def stored_kind(threshold: float | None) -> LabelKind:
    return Graded() if threshold is None else Binary(threshold)


def _variance(scores: np.ndarray) -> float:
    return max(float(scores.var()), 1e-6)
