"""Each method's result in a per-user study."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from trainables.core.summary import MethodResult
from trainables.core.task import count_trials
from trainables.core.trials import Search
from trainables.labels.kinds import Graded
from trainables.people.folds import EVERYONE
from trainables.people.protocol import Protocol
from trainables.people.scoring.evaluation import coverage, new_item_score, overall_scores
from trainables.people.scoring.held_out import Recipe, Results, predict_held_out
from trainables.people.scoring.last_label import LAST, repeat_last_label
from trainables.people.selection import untuned

ENSEMBLE = "ensemble"


def untuned_name(method: str) -> str:
    return f"{method} (untuned)"


class Scorecard:
    """A scorecard has the held-out predictions of every recipe, and scores them."""

    def __init__(
        self,
        protocol: Protocol,
        results: Results,
        methods: Sequence[str],
        searched: Collection[str],
    ) -> None:
        """Of the `methods` that were `searched`, trial 0 is scored too."""
        self._protocol, self._results, self._methods = protocol, results, methods
        recipes = {}
        for name in methods:
            recipes[name] = Recipe([name])
            chosen = [results[Search(name, fold)].chosen for fold in protocol.outer_folds]
            if name in searched and all(map(untuned, chosen)):
                recipes[untuned_name(name)] = Recipe([name], tuned=False)
        self.exported = ENSEMBLE if len(methods) > 1 else methods[0]
        recipes[self.exported] = Recipe(methods)
        self.predictions = predict_held_out(protocol, results, recipes)
        if protocol.settings.rolling:
            self.predictions[LAST] = repeat_last_label(protocol)

    def method_results(self, published: Mapping[str, float]) -> dict[str, MethodResult]:
        results = {name: self._of_method(name, published.get(name)) for name in self._methods}
        if self.exported == ENSEMBLE:
            results[ENSEMBLE] = self._of_ensemble()
        if LAST in self.predictions:
            results[LAST] = self._scored(LAST)
            count_trials(results[LAST], [])
        return results

    def _of_method(self, name: str, published: float | None) -> MethodResult:
        protocol, result = self._protocol, self._scored(name)
        outer = [self._results[Search(name, fold)] for fold in protocol.outer_folds]
        everyone = self._results[Search(name, EVERYONE)]
        best = [search.chosen[0] for search in outer]
        result.selected = [trial.config for trial in best]
        result.recommended = everyone.chosen[0].config
        inner_scores = [trial.outcome.score or 0 for trial in best]
        result.best_inner_score = protocol.metric.sign * float(np.mean(inner_scores))
        result.published = published
        count_trials(result, [*outer, everyone])
        if trial_0 := self.predictions.get(untuned_name(name)):
            result.untuned = overall_scores(protocol, trial_0.values, protocol.cohort.own)
        return result

    def _of_ensemble(self) -> MethodResult:
        result = self._scored(ENSEMBLE)
        result.selected = []
        for fold in self._protocol.outer_folds:
            weights = np.array(self.predictions[ENSEMBLE].blends[fold].weights)
            shares = (weights / weights.sum()).tolist()
            result.selected.append(dict(zip(self._methods, shares, strict=True)))
        count_trials(result, [])
        return result

    def _scored(self, name: str) -> MethodResult:
        protocol, cohort, own = self._protocol, self._protocol.cohort, self.predictions[name]
        result = MethodResult.model_validate(
            overall_scores(protocol, own.values, cohort.own).stored()
        )
        if isinstance(protocol.kind, Graded) and name != LAST:
            result.coverage = coverage(protocol, own.interval)
        if cohort.shares_items:
            result.new_items = new_item_score(protocol, own.on_new_items)
        if len(cohort.tested):
            result.test = overall_scores(protocol, own.values, cohort.tested)
        return result
