"""From the searches' refits to a prediction for each held-out row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from trainables.core.task import SearchResult
from trainables.core.trials import Search
from trainables.people import selection
from trainables.people.blending.calibration import fit_blend
from trainables.people.blending.ensemble import Blend, Votes
from trainables.people.committee import validation_scores
from trainables.people.folds import EVERYONE, ITEM_FOLDS
from trainables.people.preprocessing.scaler import RankScaler
from trainables.people.protocol import Protocol
from trainables.people.refit import Refit
from trainables.people.splits import supports_of

Results = Mapping[Search, SearchResult[Refit]]


@dataclass(frozen=True)
class Recipe:
    """A recipe is what gets a score: one method or several, tuned or at trial 0."""

    methods: Sequence[str]
    tuned: bool = True

    def inner_scores(self, results: Results, fold: str, top: int) -> np.ndarray:
        by_method = []
        for method in self.methods:
            chosen = results[Search(method, fold)].chosen
            trials = selection.tuned(chosen, top) if self.tuned else selection.untuned(chosen)
            by_method.append(validation_scores(trials))
        return np.stack(by_method)

    def test_scores(self, results: Results, fold: str, part: int) -> np.ndarray:
        """Where a search chose trial 0 alone, the tuned model is the untuned one."""
        by_method = []
        for method in self.methods:
            refit = results[Search(method, fold)].refits[part]
            scores = refit.tuned if self.tuned or refit.untuned is None else refit.untuned
            assert scores is not None
            by_method.append(scores)
        return np.stack(by_method)


@dataclass(frozen=True)
class Predictions:
    """Each array ends in the cohort's rows, and is NaN where there is no prediction."""

    values: np.ndarray  # by a model that never saw the row's user
    on_new_items: np.ndarray  # by one that never saw its item either
    interval: np.ndarray  # (2, rows), for a graded label
    blends: dict[str, Blend] = field(default_factory=dict)  # by fold

    @classmethod
    def empty(cls, protocol: Protocol) -> Self:
        rows = len(protocol.cohort.label)
        values = np.full((*protocol.kind.shape, rows), np.nan)
        return cls(values, values.copy(), np.full((2, rows), np.nan))


def predict_held_out(
    protocol: Protocol, results: Results, recipes: Mapping[str, Recipe]
) -> dict[str, Predictions]:
    """Folds are taken one by one, since the recipes share the work on each fold's supports."""
    predictions = {name: Predictions.empty(protocol) for name in recipes}
    for fold in protocol.folds:
        wanted = {name: r for name, r in recipes.items() if r.tuned or fold != EVERYONE}
        any_method = next(iter(recipes.values())).methods[0]
        scaler = RankScaler.load(results[Search(any_method, fold)].refits[0].personal_scaler)
        cohort, users = protocol.cohort, protocol.training_users(fold)
        given, supports = cohort.given[cohort.rows_of(users)], supports_of(protocol, users, scaler)
        for name, recipe in wanted.items():
            scores = recipe.inner_scores(results, fold, protocol.settings.top)
            votes = Votes.of_held_out(scores, given, supports)
            predictions[name].blends[fold] = fit_blend(protocol, users, votes)
        if len(protocol.folds[fold]):
            _predict_test_users(protocol, results, fold, scaler, wanted, predictions)
    return predictions


def _predict_test_users(
    protocol: Protocol,
    results: Results,
    fold: str,
    scaler: RankScaler,
    recipes: Mapping[str, Recipe],
    predictions: Mapping[str, Predictions],
) -> None:
    cohort, kind, users = protocol.cohort, protocol.kind, protocol.folds[fold]
    rows, supports = cohort.rows_of(users), supports_of(protocol, users, scaler)
    holds_out_items = cohort.shares_items and fold != EVERYONE
    item_fold = protocol.item_folds()[rows] if holds_out_items else None
    for name, recipe in recipes.items():
        own, blend = predictions[name], predictions[name].blends[fold]
        votes = Votes.of_held_out(
            recipe.test_scores(results, fold, 0), cohort.given[rows], supports
        )
        own.values[..., rows] = blend.predict(votes, kind)
        interval = blend.interval(own.values[..., rows], votes)
        if interval is not None:
            own.interval[:, rows] = interval
        if item_fold is None or not recipe.tuned:
            continue
        for k in range(ITEM_FOLDS):
            scores = recipe.test_scores(results, fold, 1 + k)
            values = blend.predict(Votes.of_held_out(scores, cohort.given[rows], supports), kind)
            own.on_new_items[..., rows[item_fold == k]] = values[..., item_fold == k]
