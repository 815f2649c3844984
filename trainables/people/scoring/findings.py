"""Each method's result in a per-user study."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from trainables.core.summary import ENSEMBLE, LAST, MEAN, MethodResult, ModelMember, untuned_name
from trainables.core.task import count_trials
from trainables.core.trials import Search, tuned, untuned
from trainables.labels.kinds import Graded
from trainables.people.folds import EVERYONE
from trainables.people.protocol import Protocol
from trainables.people.scoring.baselines import mean_of_support, repeat_last_label
from trainables.people.scoring.evaluation import coverage, gain_over, new_item_score, overall_scores
from trainables.people.scoring.held_out import Recipe, Results, predict_held_out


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
        self.exported = ENSEMBLE if len(methods) > 1 else methods[0]
        recipes = {}
        for name, members in (
            {name: [name] for name in methods} | {self.exported: methods}
        ).items():
            recipes[name] = Recipe(members)
            searches = [Search(method, fold) for method in members for fold in protocol.outer_folds]
            has_trial_0 = all(untuned(results[search].chosen) for search in searches)
            if has_trial_0 and any(method in searched for method in members):
                recipes[untuned_name(name)] = Recipe(members, tuned=False)
        self.predictions = {n: predict_held_out(protocol, results, r) for n, r in recipes.items()}
        if MEAN not in self.predictions:
            self.predictions[MEAN] = mean_of_support(protocol)
        if protocol.settings.rolling:
            self.predictions[LAST] = repeat_last_label(protocol)

    def method_results(self, published: Mapping[str, float]) -> dict[str, MethodResult]:
        results = {name: self._of_method(name, published.get(name)) for name in self._methods}
        for name in (ENSEMBLE, MEAN, LAST):
            if name in self.predictions and name not in results:
                results[name] = self._scored(name)
                count_trials(results[name], [])
        if self.exported == ENSEMBLE:
            results[ENSEMBLE].selected = list(map(self._shares, self._protocol.outer_folds))
        return results

    def exported_members(self) -> list[ModelMember]:
        members = []
        for name, share in self._shares(EVERYONE).items():
            for trial in tuned(self._results[Search(name, EVERYONE)].chosen):
                if own := share * (trial.share or 0):
                    members.append(
                        ModelMember(
                            method=name,
                            fold=EVERYONE,
                            trial=trial.number,
                            share=own,
                            config=trial.config,
                        )
                    )
        return sorted(members, key=lambda member: -member.share)

    def _shares(self, fold: str) -> dict[str, Any]:
        ensemble = self.predictions[self.exported].ensembles[fold]
        return dict(zip(self._methods, ensemble.shares, strict=True))

    def _of_method(self, name: str, published: float | None) -> MethodResult:
        protocol, result = self._protocol, self._scored(name)
        outer = [self._results[Search(name, fold)] for fold in protocol.outer_folds]
        everyone = self._results[Search(name, EVERYONE)]
        best = [search.chosen[0] for search in outer]
        result.selected = [trial.config for trial in best]
        result.recommended = everyone.chosen[0].config if result.beats_chance else {}
        inner_scores = [trial.outcome.score or 0 for trial in best]
        result.best_inner_score = protocol.metric.sign * float(np.mean(inner_scores))
        result.published = published
        count_trials(result, [*outer, everyone])
        return result

    def _scored(self, name: str) -> MethodResult:
        protocol, cohort, own = self._protocol, self._protocol.cohort, self.predictions[name]
        result = MethodResult.model_validate(
            overall_scores(protocol, own.values, cohort.own).stored()
        )
        if name != MEAN:
            result.over_mean = gain_over(protocol, own.values, self.predictions[MEAN].values)
        if protocol.metric.per_user and protocol.metric.chance is not None:
            result.beats_chance = result.interval[0] > protocol.metric.chance
        else:  # a user's level alone beats chance, so the features must add to it
            result.beats_chance = bool(result.over_mean and result.over_mean.interval[0] > 0)
        if trial_0 := self.predictions.get(untuned_name(name)):
            result.untuned = overall_scores(protocol, trial_0.values, cohort.own)
        if isinstance(protocol.kind, Graded) and own.ensembles:
            result.coverage = coverage(protocol, own.interval)
        if cohort.shares_items:
            result.new_items = new_item_score(protocol, own.on_new_items)
        if len(cohort.tested):
            result.test = overall_scores(protocol, own.values, cohort.tested)
        return result
