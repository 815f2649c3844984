"""Each method's result in a text study."""

from collections.abc import Callable, Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from trainables.core.space import Config
from trainables.core.summary import (
    ENSEMBLE,
    ExperimentResult,
    LanguageGroup,
    MethodResult,
    ModelMember,
    Score,
    Scores,
)
from trainables.core.task import SearchResult, count_trials
from trainables.core.trials import Search, tuned
from trainables.errors import StudyError
from trainables.labels.intervals import pooled_gain, pooled_score
from trainables.text.ensemble import Committee, Ensemble
from trainables.text.evaluation import language_scores
from trainables.text.experiments import Experiment
from trainables.text.methods import HEAD
from trainables.text.methods.base import Refit, TextMethod
from trainables.text.protocol import FINAL, Protocol

Results = Mapping[Search, SearchResult[Refit]]
Shown = Callable[[str, Config], Config]  # the part of a method's configuration that a user reads


class Scorecard:
    """A scorecard has each method's predictions of the held-out texts, and scores them.

    Its `rows` are those of each scored fold in turn.
    """

    def __init__(
        self, protocol: Protocol, methods: Mapping[str, TextMethod], results: Results
    ) -> None:
        self._protocol, self._names = protocol, list(methods)
        self.exported = ENSEMBLE if len(methods) > 1 else self._names[0]
        self.ensembles: dict[str, Ensemble] = {}  # by fold
        for fold in protocol.folds:
            searches = [Search(name, fold) for name in methods]
            committees = {s.method: Committee(methods[s.method], s, results[s]) for s in searches}
            self.ensembles[fold] = Ensemble.choose(protocol, committees)

        self.rows = np.concatenate([protocol.folds[fold] for fold in protocol.scored_folds])
        parts = [self.ensembles[fold].on_test() for fold in protocol.scored_folds]
        self.predictions = {
            name: np.concatenate([own[name] for own in parts], -1) for name in parts[0]
        }
        if not np.ptp(self.predictions[self.exported], axis=-1).any():
            raise StudyError(
                "the final model gives every test text the same prediction, so there is no score "
                "to report. Check that the encoder knows the texts' words, or lower its rates."
            )
        rows = protocol.rows
        self._label, self._clusters = rows.label[self.rows], rows.clusters(self.rows)
        texts = pd.DataFrame(
            {"label": self._label, "language": rows.language[self.rows], "cluster": self._clusters}
        )
        seen = rows.languages(protocol.training)
        self.by_language = language_scores(
            self.predictions[self.exported], texts, seen, protocol.metric
        )

    def exported_members(self, shown: Shown) -> list[ModelMember]:
        members = []
        for committee, (trial, _, share) in self.ensembles[FINAL].votes():
            method, config = committee.search.method, shown(committee.search.method, trial.config)
            members.append(
                ModelMember(
                    method=method, fold=FINAL, trial=trial.number, share=share, config=config
                )
            )
        return sorted(members, key=lambda member: -member.share)

    def method_results(self, shown: Shown) -> dict[str, MethodResult]:
        results = {name: self._of_method(name, shown) for name in self._names}
        if self.exported == ENSEMBLE:
            results[ENSEMBLE] = result = self._scored(ENSEMBLE)
            result.selected = [dict(self.ensembles[f].shares) for f in self._protocol.scored_folds]
            count_trials(result, [])
        table = self.by_language[self.by_language["kind"] != "language"].set_index("group")
        groups = table.to_dict("index").items()
        results[self.exported].groups = {name: LanguageGroup(**group) for name, group in groups}
        return results

    def _of_method(self, name: str, shown: Shown) -> MethodResult:
        protocol, result = self._protocol, self._scored(name)
        searches = {fold: own.committees[name].result for fold, own in self.ensembles.items()}
        best = [searches[fold].chosen[0] for fold in protocol.scored_folds]
        chosen = tuned(searches[FINAL].chosen) if len(protocol.folds) == 1 else best
        result.selected = [trial.config for trial in chosen]
        result.recommended = (
            shown(name, searches[FINAL].chosen[0].config) if result.beats_chance else {}
        )
        inner_scores = [trial.outcome.score or 0 for trial in best]
        result.best_inner_score = protocol.metric.sign * float(np.mean(inner_scores))
        count_trials(result, searches.values())
        if name == HEAD and len(searches[FINAL].states) > 1:
            self._compare_with_trial_0(result)
        return result

    def _compare_with_trial_0(self, result: MethodResult) -> None:
        """Only a head is cheap enough to be refitted for this alone."""
        metric, parts = self._protocol.metric, []
        for fold in self._protocol.scored_folds:
            committee = self.ensembles[fold].committees[HEAD].untuned()
            if committee is None:
                return
            parts.append(committee.on_test())
        predictions, texts = np.concatenate(parts, -1), (self._label, self._clusters)
        own = pooled_score(metric, predictions, *texts)
        result.untuned = Scores(score=own.score, interval=own.interval)
        result.over_untuned = pooled_gain(metric, self.predictions[HEAD], predictions, *texts)

    def _scored(self, name: str) -> MethodResult:
        kind, metric = self._protocol.kind, self._protocol.metric
        predictions, texts = self.predictions[name], (self._label, self._clusters)
        pooled = {own.name: pooled_score(own, predictions, *texts) for own in kind.pooled_metrics}
        if name == self.exported:  # so that it is the same in both tables
            row = self.by_language.iloc[0]
            own = Score(score=row["score"], interval=(row["low"], row["high"]))
        else:
            own = pooled.get(metric.name) or pooled_score(metric, predictions, *texts)
        result = MethodResult(score=own.score, interval=own.interval, pooled=pooled)
        result.over_mean = pooled_gain(kind.error_metric, predictions, self._usual(), *texts)
        if metric.chance is None:
            result.beats_chance = self._is_clearly_above(result.over_mean, 0)
        else:
            result.beats_chance = self._is_clearly_above(own, metric.chance)
        return result

    def _is_clearly_above(self, score: Score, chance: float) -> bool:
        """Under cross-validation, each of two texts is trained on to score the other.

        With no signal, that doubles the score's variance, which a bootstrap cannot see.
        """
        margin = score.score - score.interval[0]
        if len(self._protocol.scored_folds) > 1:
            margin *= 2**0.5
        return score.score - margin > chance

    def _usual(self) -> np.ndarray:
        """Give every text the mean of its fold's training texts."""
        protocol, parts = self._protocol, []
        for fold in protocol.scored_folds:
            split = protocol.whole(fold)
            target = protocol.kind.encode(protocol.rows.label[split.originals])
            parts.append(np.repeat(target.mean(-1, keepdims=True), len(split.scored), -1))
        return np.concatenate(parts, -1)


def experiment_result(
    protocol: Protocol, plan: Experiment, search: SearchResult[Refit]
) -> ExperimentResult:
    score = None
    if search.chosen:
        score = protocol.metric.sign * (search.chosen[0].outcome.score or 0)
    return ExperimentResult(**asdict(plan), score=score)
