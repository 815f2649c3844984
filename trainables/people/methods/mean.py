"""`mean`, the baseline: a user's support, shrunk toward everyone's. It looks at no feature."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import stats

from trainables.core.arrays import Arrays
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.rows import Rows, Support, TrainingSet

UNLIKELY = 0.01
LEAST_PRIOR_ROWS = 0.1
# Where users do not differ, their labels still move the prediction by this many standard errors of
# everyone's mean. With less, pooled rows would be ranked by their folds' means, which is worse than
# chance: a fold with more high labels leaves fewer to train on. With more, any model beats it.
LEAST_SAY = 1.5


@dataclass(frozen=True)
class Level:
    usual: np.ndarray  # (*kind.shape, 1), everyone's mean
    prior_rows: float  # how many of a user's labels that is worth
    most_labels: float  # that are used

    @classmethod
    def fit(cls, values: np.ndarray, user: np.ndarray, support_size: int) -> Self:
        """Analyse the variance of `values`, as (..., rows), between users who count from 0.

        Unless they clearly differ, a support that grows is not followed. A running mean of noise
        correlates negatively with that noise, and would score below chance.
        """
        most_prior_rows = np.sqrt(max(support_size, 1) * len(user)) / LEAST_SAY
        alike = cls(values.mean(-1, keepdims=True), most_prior_rows, support_size)
        values, sizes = np.atleast_2d(values), np.bincount(user)
        users, rows = len(sizes), len(user)
        if not 1 < users < rows:
            return alike
        means = np.stack([np.bincount(user, own) for own in values]) / sizes
        within = np.sum((values - means[:, user]) ** 2) / (rows - users)
        between = np.sum(sizes * (means - alike.usual) ** 2) / (users - 1)
        if between <= within * stats.f.isf(UNLIKELY, users - 1, rows - users):
            return alike
        usual_size = (rows - np.sum(sizes**2) / rows) / (users - 1)
        prior_rows = within * usual_size / (between - within)
        return cls(alike.usual, np.clip(prior_rows, LEAST_PRIOR_ROWS, most_prior_rows), np.inf)

    def leaning(self, told: np.ndarray, known: np.ndarray) -> np.ndarray:
        """Say how far a user lies from the usual, after each count of the labels `told`."""
        known = np.minimum(known, self.most_labels).astype(int)
        totals = np.cumulative_sum(told - self.usual, axis=-1, include_initial=True)
        return np.asarray(totals[..., known] / (known + self.prior_rows))


@dataclass(frozen=True)
class Levels(Fitted):
    members: list[Level]
    kind: LabelKind

    def score(self, rows: Rows) -> np.ndarray:
        return np.zeros((len(self.members), *self.kind.shape, len(rows)), np.float32)

    def adapt(self, rows: Rows, support: Support) -> np.ndarray:
        told, known = self.kind.encode(support.label), np.full(len(rows), len(support.label))
        return np.array([level.leaning(told, known) for level in self.members], np.float32)

    def save(self) -> Arrays:
        limits = [(level.prior_rows, level.most_labels) for level in self.members]
        return {"usual": self.members[0].usual, "limits": np.array(limits)}


class Mean(Method):
    seeded = False
    personal_terms = False

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[Levels]:
        values = training.kind.encode(training.label)
        level = Level.fit(values, training.rows.user, training.support_size)
        rows = [level.prior_rows * member.config["caution"] for member in members]
        yield Levels([replace(level, prior_rows=own) for own in rows], training.kind)

    def load(self, arrays: Arrays, kind: LabelKind) -> Levels:
        return Levels([Level(arrays["usual"], *own) for own in arrays["limits"]], kind)
