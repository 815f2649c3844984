"""The nested protocol: who is trained on, who is held out, and what they are scored by."""

from dataclasses import dataclass

import numpy as np

from trainables.core.seeds import derive
from trainables.labels.kinds import LabelKind
from trainables.labels.metrics import Metric
from trainables.people.data.cohort import Cohort
from trainables.people.folds import EVERYONE, deal, item_folds
from trainables.people.settings import Settings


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

    def validation_users(self, fold: str, inner: int) -> np.ndarray:
        """Past the last inner fold, the training users are dealt afresh."""
        count, users = self.settings.inner_folds, self.training_users(fold)
        repeat, place = divmod(inner, count)
        seed = derive(self.seed, fold, "deal", repeat)
        return deal(users, self.cohort.kin[users], count, seed)[place]

    def item_folds(self) -> np.ndarray:
        """Return the fold of each own row's item."""
        items = self.cohort.item[self.cohort.rows_of(self.cohort.own)]
        return item_folds(items, derive(self.seed, "items"))

    def can_score(self, user: int) -> bool:
        rows = self.cohort.rows(user)
        return self.metric.can_score(self.cohort.label[rows][self.cohort.query[rows]])

    def score_user(self, user: int, predictions: np.ndarray) -> np.ndarray:
        """Score the query among predictions of all the user's rows, along the last axis."""
        rows = self.cohort.rows(user)
        query = self.cohort.query[rows]
        return self.metric.score(predictions[..., query], self.cohort.label[rows][query])
