"""What a metric is. Rows lie along the last axis, and the classes, if any, along the one before."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

PER_USER = "mean per-user "  # how the title of a metric that is taken user by user begins


class GroupScores(NamedTuple):
    value: np.ndarray  # NaN for a group that cannot be scored
    evidence: np.ndarray  # how much each value counts, when several groups' are averaged


Scorer = Callable[[np.ndarray], GroupScores]  # from each row's weight


@dataclass(frozen=True)
class Metric(ABC):
    name: str  # in --metric and in summary.json
    label: str  # as a table's heading has it
    per_user: bool = False  # whether it is the mean of the users' scores; if not, it is pooled

    higher_is_better: ClassVar[bool] = True
    chance: ClassVar[float | None] = None  # None if that depends on the labels
    bounds: ClassVar[tuple[float, float]] = (0.0, 1.0)

    @abstractmethod
    def scorer(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> Scorer:
        """Prepare to score each group, numbered from 0, with any weights on the rows.

        A bootstrap calls the result a thousand times, so slow work such as sorting belongs here.
        """

    def can_score(self, label: np.ndarray) -> bool:
        return len(np.unique(label)) > 1

    def bounds_for(self, label: np.ndarray) -> tuple[float, float]:
        """Return finite bounds on a score of these labels."""
        return self.bounds

    def by_group(self, predictions: np.ndarray, label: np.ndarray, group: np.ndarray) -> np.ndarray:
        return self.scorer(predictions, label, group)(np.ones(len(label))).value

    def score(self, predictions: np.ndarray, label: np.ndarray) -> np.ndarray:
        """Score all the rows as one group."""
        return np.asarray(self.by_group(predictions, label, np.zeros(len(label), int))[0])

    def overall(self, predictions: np.ndarray, label: np.ndarray, user: np.ndarray) -> float:
        """Return the score that `title` names, or NaN if nobody can be scored."""
        scores = self.by_group(predictions, label, user if self.per_user else 0 * user)
        return float(mean_of_known(scores))

    @property
    def for_one_user(self) -> "Metric":
        """Users are listed, and compared in pairs, by this metric."""
        return self

    @property
    def title(self) -> str:
        return PER_USER + self.label if self.per_user else self.label

    @property
    def sign(self) -> int:
        """A search maximises the score times this."""
        return 1 if self.higher_is_better else -1


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Divide, with NaN where there is nothing to divide by."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def group_means(values: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    return ratio(np.bincount(group, weight * values), np.bincount(group, weight))


def squared_spread(values: np.ndarray, weight: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Return each group's sum of squares around its mean, or 0 where only rounding is left."""
    means = np.nan_to_num(group_means(values, weight, group))
    spread = np.bincount(group, weight * (values - means[group]) ** 2)
    return np.where(spread <= 1e-24 * np.bincount(group, weight * values**2), 0.0, spread)


def mean_of_known(values: np.ndarray) -> np.ndarray:
    """Average along the first axis, passing over NaN. Unlike NumPy's own, it never warns."""
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))
