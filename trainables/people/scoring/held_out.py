"""From the searches' refits to a prediction for each held-out row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from trainables.core.task import SearchResult
from trainables.core.trials import Search, untuned
from trainables.core.voting import method_shares
from trainables.labels.kinds import Graded
from trainables.people.blending.ensemble import Ensemble
from trainables.people.blending.margins import Margins
from trainables.people.committee import FINAL, validation
from trainables.people.folds import EVERYONE, ITEM_FOLDS
from trainables.people.protocol import Protocol
from trainables.people.refit import Refit

Results = Mapping[Search, SearchResult[Refit]]


@dataclass(frozen=True)
class Recipe:
    """A recipe is what gets a score: one method or several, tuned or at trial 0."""

    methods: Sequence[str]
    tuned: bool = True

    def refits(self, results: Results, fold: str, part: int = 0) -> list[Refit]:
        return [results[Search(method, fold)].refits[part] for method in self.methods]

    def inner(self, results: Results, fold: str) -> list[np.ndarray]:
        if self.tuned:
            return present([refit.inner for refit in self.refits(results, fold)])
        firsts = [untuned(results[Search(method, fold)].chosen)[0] for method in self.methods]
        return [validation(trial)[FINAL] for trial in firsts]

    def on_test_users(self, results: Results, fold: str, part: int = 0) -> list[np.ndarray]:
        """Where a search chose trial 0 alone, the tuned model is the untuned one."""
        refits = self.refits(results, fold, part)
        return present([r.tuned if self.tuned or r.untuned is None else r.untuned for r in refits])


def present(arrays: Sequence[np.ndarray | None]) -> list[np.ndarray]:
    return [array for array in arrays if array is not None]


@dataclass(frozen=True)
class Predictions:
    """Each array ends in the cohort's rows, and is NaN where there is no prediction."""

    values: np.ndarray  # by a model that never saw the row's user
    on_new_items: np.ndarray  # by one that never saw its item either
    interval: np.ndarray  # (2, rows), for a graded label
    ensembles: dict[str, Ensemble] = field(default_factory=dict)  # by fold

    @classmethod
    def empty(cls, protocol: Protocol) -> Self:
        rows = len(protocol.cohort.label)
        values = np.full((*protocol.kind.shape, rows), np.nan)
        return cls(values, values.copy(), np.full((2, rows), np.nan))


def predict_held_out(protocol: Protocol, results: Results, recipe: Recipe) -> Predictions:
    cohort, own = protocol.cohort, Predictions.empty(protocol)
    item_fold = protocol.item_folds() if cohort.shares_items and recipe.tuned else None
    for fold in protocol.folds if recipe.tuned else protocol.outer_folds:
        ensemble = own.ensembles[fold] = _fit_ensemble(protocol, results, recipe, fold)
        rows = cohort.rows_of(protocol.folds[fold])
        if not len(rows):
            continue
        own.values[..., rows] = ensemble.predict(recipe.on_test_users(results, fold))
        interval = ensemble.interval(own.values[..., rows], cohort.known[rows])
        if interval is not None:
            own.interval[:, rows] = interval
        if item_fold is None or fold == EVERYONE:
            continue
        for k in range(ITEM_FOLDS):
            values = ensemble.predict(recipe.on_test_users(results, fold, 1 + k))
            is_new = item_fold[rows] == k
            own.on_new_items[..., rows[is_new]] = values[..., is_new]
    return own


def _fit_ensemble(protocol: Protocol, results: Results, recipe: Recipe, fold: str) -> Ensemble:
    inner, ensemble = recipe.inner(results, fold), Ensemble()
    if len(inner) > 1:
        ensemble = Ensemble(
            method_shares(inner, protocol.inner_score(fold), protocol.voting_score(fold))
        )
    if not (recipe.tuned and isinstance(protocol.kind, Graded)):
        return ensemble
    rows = protocol.cohort.rows_of(protocol.training_users(fold))
    label, query = protocol.cohort.label[rows], protocol.cohort.query[rows]
    unaided = ensemble.predict(present([refit.unaided for refit in recipe.refits(results, fold)]))
    errors = label - unaided, (label - ensemble.predict(inner))[query]
    ends = float(label.min()), float(label.max())
    return Ensemble(ensemble.shares, Margins.fit(*errors, protocol.settings.support_size, ends))
