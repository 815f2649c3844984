"""The kinds of label. A method gives scores on any scale, and the kind says what they mean.

A row has one score, or one for each class. So scores, targets and predictions all have the shape
(..., *kind.shape, rows). In a network's tensors the classes come second, after the members.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax, softmax
from scipy.stats import linregress
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from trainables.core.names import listed
from trainables.labels import metrics
from trainables.labels.metric import Metric

PREDICTION = "prediction"

ClassName = int | float | str
Offset = float | tuple[float, ...]  # for classes, one for each


class LabelKind(ABC):
    name: ClassVar[str]
    metric: ClassVar[Metric]  # what a study searches for, unless it is given another
    pooled_metrics: ClassVar[tuple[Metric, ...]]  # which are reported beside it
    other_metrics: ClassVar[tuple[Metric, ...]]  # which --metric may name too
    error_metric: ClassVar[Metric]  # the pooled one by which a model must beat the mean
    # How far a user's errors may move their scores. An error of 1/4 is about 1 in log-odds.
    personal_strengths: ClassVar[tuple[float, ...]] = (0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 8.0)

    @property
    def shape(self) -> tuple[int, ...]:
        """Return the shape of one row's score."""
        return ()

    @property
    def sides(self) -> int:
        """Count the groups that `side` makes. A network has as many outputs."""
        return 2

    def metric_named(self, name: str) -> Metric:
        suitable = [self.metric, *self.pooled_metrics, *self.other_metrics]
        return metrics.find_metric(name, suitable, self.name)

    @abstractmethod
    def labels(self, rating: np.ndarray) -> np.ndarray:
        """Turn the numbers in the label column into what is predicted."""

    def side(self, label: np.ndarray) -> np.ndarray:
        """Number each label's group, for whatever balances or contrasts classes."""
        return label.astype(int)

    def encode(self, label: np.ndarray) -> np.ndarray:
        """Return the perfect prediction of each label."""
        return label.astype(float)

    @abstractmethod
    def describe(self, label: np.ndarray) -> str: ...

    def shown(self, label: np.ndarray) -> np.ndarray:
        """Return labels as a table shows them."""
        return label

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """Return predictions as a table shows them, PREDICTION first."""
        return {PREDICTION: predictions}

    def columns_of_method(self, method: str, predictions: np.ndarray) -> dict[str, np.ndarray]:
        """Name them so that they can stand beside another method's."""
        columns = self.columns(predictions).items()
        return {method if name == PREDICTION else f"{method} {name}": own for name, own in columns}

    @abstractmethod
    def link(self, scores: np.ndarray) -> np.ndarray:
        """Turn calibrated scores into predictions."""

    def from_logits(self, logits: Tensor) -> Tensor:
        """Turn a network's outputs, (members, ..., sides), into scores."""
        return logits[..., 1] - logits[..., 0]

    @abstractmethod
    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        """Return the loss of each member on each row."""

    @abstractmethod
    def logit_gradient(self, logits: Tensor, target: Tensor) -> Tensor:
        """Return the derivative of `loss` by a network's outputs, for a local update."""

    def bias_shift(self, logits: Callable[[], Tensor], target: Tensor) -> Tensor | float:
        """Return what brings the mean of a network's predictions to the target's, if anything.

        A network that has learnt little is mostly its random bias, which calibration would blow up.
        `logits` runs the networks, to (members, rows, sides). The result is (members, sides).
        """
        return 0.0

    @abstractmethod
    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, Offset]:
        """Return the slope and the offset that make `scores` ready for `link`.

        The slope is at least two of its standard errors. A negative one would turn the ranking
        over. With a flat one, pooled rows would be ranked by their folds' offsets alone, which is
        worse than chance: a fold with more high labels leaves fewer to train on.
        """


@dataclass(frozen=True)
class Binary(LabelKind):
    """A rating at or above the `threshold` is positive. Scores are log-odds."""

    threshold: float

    name = "binary"
    metric = metrics.AUC
    pooled_metrics = (metrics.POOLED_AUC, metrics.BALANCED_ACCURACY, metrics.BRIER)
    other_metrics = (metrics.ACCURACY, metrics.LOG_LOSS)
    error_metric = metrics.BRIER

    def labels(self, rating: np.ndarray) -> np.ndarray:
        return rating >= self.threshold

    def describe(self, label: np.ndarray) -> str:
        return f"a binary label, {label.sum():,} positive ({label.mean():.0%})"

    def link(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(expit(scores))

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return F.binary_cross_entropy_with_logits(
            scores, target.expand_as(scores), reduction="none"
        )

    def logit_gradient(self, logits: Tensor, target: Tensor) -> Tensor:
        error = self.from_logits(logits).sigmoid() - target
        return torch.stack([-error, error], -1)

    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, Offset]:
        margin = 0.5 / len(label)  # the scored rows of a few users may all have one label
        share = np.clip(label.mean(), margin, 1 - margin)
        spread = np.sqrt(_variance(scores))
        standard_error = 1 / (spread * np.sqrt(len(label) * share * (1 - share)))
        fitted = 0.0
        if label.any() and not label.all():
            # Its penalty would flatten the slope of scores that lie close together.
            fitted = LogisticRegression().fit(scores[:, None] / spread, label).coef_[0, 0] / spread
        slope = float(max(fitted, 2 * standard_error))
        reach = slope * np.abs(scores).max() + 30
        offset = brentq(lambda offset: expit(slope * scores + offset).mean() - share, -reach, reach)
        return slope, float(offset)


@dataclass(frozen=True)
class Graded(LabelKind):
    """The rating itself is predicted. Scores are on its scale."""

    name = "graded"
    metric = metrics.PEARSON
    pooled_metrics = (metrics.POOLED_R2, metrics.MAE)
    other_metrics = (metrics.SPEARMAN, metrics.POOLED_R, metrics.RMSE)
    error_metric = metrics.POOLED_R2
    personal_strengths = (0.0, 0.25, 0.5, 0.75, 0.9, 1.0, 1.1, 1.2)

    def labels(self, rating: np.ndarray) -> np.ndarray:
        return rating.astype(float)

    def side(self, label: np.ndarray) -> np.ndarray:
        return (label > label.mean()).astype(int)

    def describe(self, label: np.ndarray) -> str:
        return f"a graded label from {label.min():g} to {label.max():g} (mean {label.mean():.3g})"

    def link(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return (scores - target).square() / 2

    def logit_gradient(self, logits: Tensor, target: Tensor) -> Tensor:
        error = self.from_logits(logits) - target
        return torch.stack([-error, error], -1)

    def bias_shift(self, logits: Callable[[], Tensor], target: Tensor) -> Tensor:
        return -self.logit_gradient(logits(), target.mean()).mean(1) / 2

    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, Offset]:
        standard_error = (label.std() or 1) / np.sqrt(len(label) * _variance(scores))
        fitted = linregress(scores, label).slope if np.ptp(scores) else 0.0
        slope = float(max(fitted, 2 * standard_error))
        return slope, float(label.mean() - slope * scores.mean())


@dataclass(frozen=True)
class Classes(LabelKind):
    """A label is the number of its class, from 0. Scores are log-probabilities, less a constant."""

    names: tuple[ClassName, ...]  # numbers in rising order, or words

    name = "classes"
    metric = metrics.MACRO_AUC
    pooled_metrics = (metrics.BALANCED_ACCURACY, metrics.LOG_LOSS)
    other_metrics = (metrics.ACCURACY,)
    error_metric = metrics.LOG_LOSS

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.names),)

    @property
    def sides(self) -> int:
        return len(self.names)

    def labels(self, rating: np.ndarray) -> np.ndarray:
        """A word's rating is already its place."""
        if isinstance(self.names[0], str):
            return rating.astype(int)
        return np.searchsorted(np.array(self.names, float), rating)

    def encode(self, label: np.ndarray) -> np.ndarray:
        return np.eye(self.sides)[:, label]

    def describe(self, label: np.ndarray) -> str:
        counts = np.bincount(label, minlength=self.sides)
        named = [f"{name} ({count:,})" for name, count in zip(self.names, counts, strict=True)]
        return f"a label of {self.sides} classes: {listed(named)}"

    def shown(self, label: np.ndarray) -> np.ndarray:
        return np.asarray(np.array(self.names)[label])

    def columns(self, predictions: np.ndarray) -> dict[str, np.ndarray]:
        each = {f"p_{name}": own for name, own in zip(self.names, predictions, strict=True)}
        return {PREDICTION: self.shown(predictions.argmax(0))} | each

    def column_types(self) -> dict[str, str]:
        """Name the type of each of those columns, as a model's signature does."""
        types = {"i": "long", "f": "double", "U": "string"}
        example = self.columns(np.zeros((self.sides, 1)))
        return {name: types[values.dtype.kind] for name, values in example.items()}

    def link(self, scores: np.ndarray) -> np.ndarray:
        return np.asarray(softmax(scores, axis=-2))

    def from_logits(self, logits: Tensor) -> Tensor:
        return logits.log_softmax(-1).movedim(-1, 1)

    def loss(self, scores: Tensor, target: Tensor) -> Tensor:
        return -(target * scores.log_softmax(1)).sum(1)

    def logit_gradient(self, logits: Tensor, target: Tensor) -> Tensor:
        return logits.softmax(-1) - target.movedim(0, -1)

    def bias_shift(self, logits: Callable[[], Tensor], target: Tensor) -> Tensor:
        return ((target.mean(-1) + 1e-4) / (logits().softmax(-1).mean(1) + 1e-4)).log()

    def calibrate(self, scores: np.ndarray, label: np.ndarray) -> tuple[float, Offset]:
        """Half a row of each class is added, so that one which is missing keeps a chance."""
        means = scores.mean(1)
        centred = scores - means[:, None]
        spread = np.sqrt(_variance(centred - centred.mean(0)))
        x, added = centred / spread, 0.5 / len(label)
        truth = (self.encode(label) + added) / (1 + added * self.sides)
        share = truth.mean(1)
        information = np.sum(share @ (x - share @ x) ** 2)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            logarithms = log_softmax(values[0] * x + values[1:, None], axis=0)
            error = np.exp(logarithms) - truth
            gradient = np.r_[np.sum(error * x), error.sum(1)]
            return -np.sum(truth * logarithms) / len(label), gradient / len(label)

        least = 2 / np.sqrt(max(information, 1))
        bounds = [(least, None)] + [(None, None)] * self.sides
        best = minimize(loss_and_gradient, np.r_[least, np.log(share)], jac=True, bounds=bounds).x
        slope = float(best[0] / spread)
        return slope, tuple((best[1:] - slope * means).tolist())


KINDS: dict[str, type[LabelKind]] = {kind.name: kind for kind in (Binary, Graded, Classes)}


def stored_kind(threshold: float | None, classes: Sequence[ClassName]) -> LabelKind:
    """Make a kind again, from what a model's description holds."""
    if classes:
        return Classes(tuple(classes))
    return Graded() if threshold is None else Binary(threshold)


def _variance(scores: np.ndarray) -> float:
    return max(float(scores.var()), 1e-6)
