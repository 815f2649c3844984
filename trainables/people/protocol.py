"""The nested protocol: who is trained on, who is held out, and what they are scored by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.core.seeds import derive
from trainables.labels.kinds import LabelKind
from trainables.labels.metric import Metric
from trainables.people.data.cohort import Cohort
from trainables.people.folds import EVERYONE, are_even, deal, item_folds
from trainables.people.settings import Settings

POOLED_WEIGHT = 0.5  # of the share of variance that is explained, beside a per-user score


@dataclass(frozen=True)
class InnerSplit:
    """Its models are trained on some users, and score the rest. A search reads some of those."""

    key: tuple[str | int, ...]  # which is the same in every search that has this split
    training: np.ndarray
    held_out: np.ndarray  # in rising order
    validating: np.ndarray  # the held-out users that are among the search's training users


@dataclass(frozen=True)
class Protocol:
    cohort: Cohort
    settings: Settings
    kind: LabelKind
    metric: Metric
    folds: dict[str, np.ndarray]  # each fold's test users
    seed: int

    @property
    def outer_folds(self) -> list[str]:
        return [fold for fold in self.folds if fold != EVERYONE]

    def training_users(self, fold: str) -> np.ndarray:
        return np.setdiff1d(self.cohort.own, self.folds[fold])

    @cached_property
    def shares_splits(self) -> bool:
        """Say whether a fold's inner folds are the other outer folds.

        A model that is trained without two folds then validates on each for the other's search.
        """
        sizes = [len(self.folds[fold]) for fold in self.outer_folds]
        return self.settings.inner_folds == len(sizes) - 1 and are_even(sizes)

    def inner_splits(self, fold: str, repeats: int) -> int:
        """Count them. Each repeat validates on every training user once."""
        shared = self._shared_splits[fold]
        return len(shared) + (repeats - bool(shared)) * self.settings.inner_folds

    def inner_split(self, fold: str, inner: int) -> InnerSplit:
        """Past any shared splits, the training users are dealt afresh for each repeat."""
        shared, count = self._shared_splits[fold], self.settings.inner_folds
        if inner < len(shared):
            return shared[inner]
        repeat, place = divmod(inner - len(shared), count)
        users, seed = self.training_users(fold), derive(self.seed, fold, "deal", repeat)
        held = deal(users, self.cohort.kin[users], count, seed)[place]
        return InnerSplit((fold, inner), np.setdiff1d(users, held), held, held)

    @cached_property
    def _shared_splits(self) -> dict[str, list[InnerSplit]]:
        folds = self.outer_folds
        if not self.shares_splits:
            return {fold: [] for fold in self.folds}
        splits = {
            fold: [self._without(fold, other, [other]) for other in folds if other != fold]
            for fold in folds
        }
        # The search of everyone takes the folds two at a time. An odd one out goes with the first.
        twos = [folds[k : k + 2] for k in range(0, len(folds), 2)]
        splits[EVERYONE] = [
            self._without(two[0], two[1] if len(two) == 2 else folds[0], two) for two in twos
        ]
        return splits

    def _without(self, first: str, second: str, validating: Sequence[str]) -> InnerSplit:
        held = np.union1d(self.folds[first], self.folds[second])
        users = np.concatenate([self.folds[fold] for fold in validating])
        key = tuple(sorted([first, second]))
        return InnerSplit(key, np.setdiff1d(self.cohort.own, held), held, users)

    def item_folds(self) -> np.ndarray:
        """Return the fold of each own row's item."""
        items = self.cohort.item[self.cohort.rows_of(self.cohort.own)]
        return item_folds(items, derive(self.seed, "items"))

    @cached_property
    def scorable(self) -> np.ndarray:
        """Say for each user whether they count in the score."""
        cohort, metric = self.cohort, self.metric.for_one_user
        queries = [cohort.label[rows][cohort.query[rows]] for rows in cohort.every_users_rows()]
        return np.array([metric.can_score(q) if metric.per_user else len(q) > 0 for q in queries])

    def inner_score(self, fold: str) -> Callable[[np.ndarray], float]:
        """Return what a search maximises, of predictions for all its training users' rows."""
        query = self.query_of(self.training_users(fold))
        return lambda predictions: self.metric.sign * query.score(self.metric, predictions)

    def voting_score(self, fold: str) -> Callable[[np.ndarray], float]:
        """Return what an ensemble maximises. A per-user score alone would not care for levels."""
        score = self.inner_score(fold)
        if not self.metric.per_user:
            return score
        query = self.query_of(self.training_users(fold))
        truth = self.kind.encode(query.label)
        weight = POOLED_WEIGHT / truth.var(-1).mean()
        return lambda own: score(own) - weight * np.mean((own[..., query.scored] - truth) ** 2)

    def query_of(self, users: np.ndarray) -> "Query":
        cohort, rows = self.cohort, self.cohort.rows_of(users)
        scored = cohort.query[rows]
        user = cohort.owners(users)[scored]
        return Query(scored, rows[scored], cohort.label[rows[scored]], user, self.kin_of(users))

    def kin_of(self, users: np.ndarray) -> np.ndarray:
        """Number users alike where they copy one another, which is known of own users alone."""
        kin = self.cohort.kin
        return kin[users] if (users < len(kin)).all() else users


@dataclass(frozen=True)
class Query:
    """A query is the rows that are scored, among all the rows of some users."""

    scored: np.ndarray  # True on those rows
    rows: np.ndarray  # their places in the cohort
    label: np.ndarray  # of the scored rows
    user: np.ndarray  # of the scored rows, counting from 0
    kin: np.ndarray  # of each user: see `Protocol.kin_of`

    @property
    def clusters(self) -> np.ndarray:
        """Number each scored row's user from 0, for a bootstrap. A user's copies count as one."""
        return np.unique(self.kin[self.user], return_inverse=True)[1]

    def score(self, metric: Metric, predictions: np.ndarray) -> float:
        """`predictions` has all of the users' rows."""
        return metric.overall(predictions[..., self.scored], self.label, self.user)
