"""Which texts each search trains on and is scored on. Its test texts are in none of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from trainables.core.seeds import derive
from trainables.core.trials import Search
from trainables.labels.kinds import LabelKind
from trainables.labels.metric import Metric
from trainables.text.augmentation import Rows
from trainables.text.experiments import Experiment
from trainables.text.settings import Settings
from trainables.text.splits import Split, hold_out, split_after_augmenting, validation_splits

FINAL = "validation"  # the fold whose searches see every training text, and give the model
EXPERIMENT = "experiment"
MOST_LANGUAGES_LEFT_OUT = 8
FEWEST_IN_A_SPLIT = 20


@dataclass(frozen=True)
class Protocol:
    rows: Rows
    training: np.ndarray  # original rows
    folds: dict[str, np.ndarray]  # each one's test rows. Under cross-validation FINAL has none
    held_out: tuple[str, ...]  # languages, where validation is by them
    experiments: dict[str, Experiment]
    settings: Settings
    kind: LabelKind
    metric: Metric
    seed: int
    unlabelled: np.ndarray  # texts, by number
    _wholes: dict[str, Split] = field(default_factory=dict, init=False)
    _splits: dict[tuple[Any, ...], list[Split]] = field(default_factory=dict, init=False)

    @property
    def scored_folds(self) -> list[str]:
        return [fold for fold, test in self.folds.items() if len(test)]

    def whole(self, fold: str) -> Split:
        """Return the split of a refit, which trains on all of the fold's training texts."""
        if fold not in self._wholes:
            test = self.folds[FINAL if fold == EXPERIMENT else fold]
            self._wholes[fold] = hold_out(self.rows, np.setdiff1d(self.training, test), test)
        return self._wholes[fold]

    def plan(self, search: Search) -> Experiment:
        if search.fold == EXPERIMENT:
            return self.experiments[search.method]
        return Experiment("", True, self.settings.validation, self.held_out)

    def splits(self, fold: str, scheme: str, held_out: tuple[str, ...]) -> list[Split]:
        if (fold, scheme, held_out) not in self._splits:
            among, seed = self.whole(fold).originals, derive(self.seed, "validation")
            splits = validation_splits(self.rows, among, scheme, held_out, seed)
            self._splits[fold, scheme, held_out] = splits
        return list(self._splits[fold, scheme, held_out])

    def language_splits(self, fold: str) -> list[Split]:
        """Leave out each of the largest languages in turn."""
        sizes = pd.Series(self.rows.language[self.training]).value_counts()
        names = sorted(sizes.index[:MOST_LANGUAGES_LEFT_OUT])
        splits = [self.splits(fold, "languages", (name,))[0] for name in names]
        return [s for s in splits if min(len(s.originals), len(s.scored)) >= FEWEST_IN_A_SPLIT]

    def leaky_rows(self, whole: Split, config: Mapping[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        return split_after_augmenting(self.rows, whole, config, derive(self.seed, "validation"))

    def first_groups(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Take `count` of the rows, a group at a time, in an order that every search shares."""
        if len(rows) <= count:
            return rows
        _, first_row, group = np.unique(self.rows.group, return_index=True, return_inverse=True)
        rank = self.rows.order[first_row[group]]
        return np.sort(rows[np.argsort(rank[rows], kind="stable")[:count]])

    def target(self, rows: np.ndarray) -> np.ndarray:
        """Return the perfect predictions of the rows, as (outputs, rows)."""
        return np.atleast_2d(self.kind.encode(self.rows.label[rows]))

    def score(self, predictions: np.ndarray, rows: np.ndarray) -> float:
        """Return what a search maximises."""
        everyone = np.zeros(len(rows), int)
        return self.metric.sign * self.metric.overall(predictions, self.rows.label[rows], everyone)


def within(split: Split, rows: np.ndarray) -> Split:
    originals, scored = (own[np.isin(own, rows)] for own in (split.originals, split.scored))
    return replace(split, originals=originals, scored=scored)


def experiment_search(name: str) -> Search:
    return Search(name, EXPERIMENT, required=False)
