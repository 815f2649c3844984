"""Each method's result, and the tables that a per-user study leaves in MLflow."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from trainables.core.summary import MethodResult
from trainables.core.task import count_trials
from trainables.core.trials import Search
from trainables.people.folds import EVERYONE
from trainables.people.protocol import Protocol
from trainables.people.refit import Diagnostic
from trainables.people.scoring.evaluation import new_item_score, overall_scores, user_scores
from trainables.people.scoring.held_out import Recipe, Results
from trainables.people.selection import untuned

ENSEMBLE = "ensemble"


class Scorecard:
    """A scorecard gathers the held-out predictions and the result of one recipe after another."""

    def __init__(self, protocol: Protocol, results: Results) -> None:
        self._protocol, self._results = protocol, results
        self._held_out: dict[str, np.ndarray] = {}
        self._tested: dict[str, np.ndarray] = {}
        self.methods: dict[str, MethodResult] = {}

    def add_method(self, name: str, searched: bool, published: float | None) -> None:
        protocol, recipe = self._protocol, Recipe(self._protocol, self._results, [name])
        result = self._add(name, recipe)
        outer = [self._results[Search(name, fold)] for fold in protocol.outer_folds]
        everyone = self._results[Search(name, EVERYONE)]
        best = [search.chosen[0] for search in outer]
        result.selected = [trial.config for trial in best]
        result.recommended = everyone.chosen[0].config
        inner_scores = [trial.outcome.score or 0 for trial in best]
        result.best_inner_score = protocol.metric.sign * float(np.mean(inner_scores))
        result.published = published
        count_trials(result, [*outer, everyone])
        if searched and all(untuned(search.chosen) for search in outer):
            trial_0 = Recipe(protocol, self._results, [name], tuned=False)
            predictions = trial_0.predict(protocol.outer_folds)
            self._held_out[f"{name} (untuned)"] = predictions
            result.untuned = overall_scores(protocol, predictions, protocol.cohort.own)

    def add_ensemble(self, methods: list[str]) -> None:
        recipe = Recipe(self._protocol, self._results, methods)
        result = self._add(ENSEMBLE, recipe)
        result.selected = []
        for fold in self._protocol.outer_folds:
            weights = np.array(recipe.blend(fold).weights)
            shares = (weights / weights.sum()).tolist()
            result.selected.append(dict(zip(methods, shares, strict=True)))
        count_trials(result, [])

    def _add(self, name: str, recipe: Recipe) -> MethodResult:
        protocol, cohort = self._protocol, self._protocol.cohort
        self._held_out[name] = recipe.predict(protocol.outer_folds)
        scores = overall_scores(protocol, self._held_out[name], cohort.own)
        result = MethodResult.model_validate(scores.stored())
        if cohort.shares_items:
            result.new_items = new_item_score(protocol, recipe.predict_new_items())
        if len(cohort.tested):
            self._tested[name] = recipe.predict([EVERYONE])
            result.test = overall_scores(protocol, self._tested[name], cohort.tested)
        self.methods[name] = result
        return result

    def tables(self, diagnostic: Diagnostic | None) -> dict[str, pd.DataFrame]:
        cohort = self._protocol.cohort
        tables = {"users": self._by_user(), "predictions": self._by_row(self._held_out, cohort.own)}
        if diagnostic:
            tables[diagnostic.table] = self._measured(diagnostic)
        if self._tested:
            tables["test_predictions"] = self._by_row(self._tested, cohort.tested)
        return tables

    def _by_user(self) -> pd.DataFrame:
        protocol, cohort = self._protocol, self._protocol.cohort
        fold_of = {user: fold for fold in protocol.outer_folds for user in protocol.folds[fold]}
        is_high = protocol.kind.is_high(cohort.label)
        columns = {
            "user": cohort.names[cohort.own],
            "fold": [fold_of[user] for user in cohort.own],
            "rows": cohort.sizes(cohort.own),
            "positives": [is_high[cohort.rows(user)].sum() for user in cohort.own],
        }
        for name, predictions in self._held_out.items():
            columns[name] = user_scores(protocol, predictions, cohort.own)
        return pd.DataFrame(columns)

    def _by_row(self, predictions: Mapping[str, np.ndarray], users: np.ndarray) -> pd.DataFrame:
        """Rows come by user, and then in time order."""
        cohort, rows = self._protocol.cohort, self._protocol.cohort.rows_of(users)
        columns = {"label": cohort.label, "query": cohort.query, **predictions}
        names = {"user": cohort.names[users][cohort.owners(users)]}
        return pd.DataFrame(names | {name: column[rows] for name, column in columns.items()})

    def _measured(self, diagnostic: Diagnostic) -> pd.DataFrame:
        """Return each user's means, for each method that has an encoding."""
        cohort, tables = self._protocol.cohort, []
        for search, result in self._results.items():
            values, users = result.refits[0].diagnostic, self._protocol.folds[search.fold]
            if search.fold != EVERYONE and values is not None:
                table = pd.DataFrame(values.T, columns=diagnostic.columns)
                names = cohort.names[users][cohort.owners(users)]
                tables.append(table.assign(method=search.method, user=names))
        if not tables:
            return pd.DataFrame(columns=["method", "user", *diagnostic.columns])
        return pd.concat(tables).groupby(["method", "user"], as_index=False).mean()
