"""Each method's result, and the tables that a text study leaves in MLflow."""

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from trainables.core.summary import (
    ENSEMBLE,
    ExperimentResult,
    LanguageGroup,
    MethodResult,
    ModelMember,
    Score,
)
from trainables.core.task import SearchResult, count_trials
from trainables.core.trials import Search
from trainables.errors import StudyError
from trainables.labels.intervals import pooled_gain, pooled_score
from trainables.labels.kinds import PREDICTION
from trainables.text.effects import effects_table
from trainables.text.ensemble import Committee, choose_shares
from trainables.text.evaluation import language_scores
from trainables.text.experiments import Experiment
from trainables.text.methods.base import Refit, TextMethod
from trainables.text.protocol import FINAL, Protocol

Results = Mapping[Search, SearchResult[Refit]]


class Scorecard:
    """A scorecard has each method's predictions of the held-out texts, and scores them."""

    def __init__(
        self, protocol: Protocol, methods: Mapping[str, TextMethod], results: Results
    ) -> None:
        self._protocol, self._names = protocol, list(methods)
        self.exported = ENSEMBLE if len(methods) > 1 else self._names[0]
        self._committees: dict[str, dict[str, Committee]] = {}  # by fold and method
        self._shares: dict[str, dict[str, float]] = {}
        for fold in protocol.folds:
            searches = [Search(name, fold) for name in methods]
            own = [Committee(methods[s.method], s, results[s]) for s in searches]
            self._committees[fold] = dict(zip(methods, own, strict=True))
            self._shares[fold] = dict(zip(methods, choose_shares(protocol, own), strict=True))

        parts = [self._on_test(fold) for fold in protocol.scored_folds]
        rows = np.concatenate([protocol.folds[fold] for fold in protocol.scored_folds])
        order = rows.argsort()
        self.rows = rows[order]
        self._predictions = {
            name: np.concatenate([part[name] for part in parts], -1)[..., order]
            for name in parts[0]
        }
        self._baseline = self._predictions.pop("")
        if not np.ptp(self._predictions[self.exported], axis=-1).any():
            raise StudyError(
                "the final model gives every test text the same prediction, so there is no score to "
                "report. Check that the encoder knows the texts' words, or lower its rates."
            )
        self._label, self._clusters = (
            protocol.rows.label[self.rows],
            protocol.rows.clusters(self.rows),
        )
        texts = {
            "label": self._label,
            "language": protocol.rows.language[self.rows],
            "cluster": self._clusters,
        }
        seen = protocol.rows.languages(protocol.training)
        self._by_language = language_scores(
            self._predictions[self.exported], pd.DataFrame(texts), seen, protocol.metric
        )

    def _on_test(self, fold: str) -> dict[str, np.ndarray]:
        """Under no name stands the baseline, which gives every text the training texts' mean."""
        protocol = self._protocol
        own = {name: committee.on_test() for name, committee in self._committees[fold].items()}
        together = np.sum([share * own[name] for name, share in self._shares[fold].items()], 0)
        usual = protocol.kind.encode(protocol.rows.label[protocol.whole(fold).originals])
        return own | {
            self.exported: together,
            "": np.zeros_like(together) + usual.mean(-1, keepdims=True),
        }

    def votes(self) -> list[tuple[Committee, int, float]]:
        """Return the exported model's voters: each one's committee, place in it, and share."""
        return [
            (committee, k, self._shares[FINAL][name] * share)
            for name, committee in self._committees[FINAL].items()
            for k, (_, _, share) in enumerate(committee.votes())
            if self._shares[FINAL][name]
        ]

    def exported_members(self) -> list[ModelMember]:
        members = []
        for committee, k, share in self.votes():
            trial, method = committee.result.chosen[k], committee.search.method
            members.append(
                ModelMember(
                    method=method, fold=FINAL, trial=trial.number, share=share, config=trial.config
                )
            )
        return sorted(members, key=lambda member: -member.share)

    def method_results(self) -> dict[str, MethodResult]:
        results = {name: self._of_method(name) for name in self._names}
        if self.exported == ENSEMBLE:
            results[ENSEMBLE] = self._scored(ENSEMBLE)
            results[ENSEMBLE].selected = [
                dict(self._shares[fold]) for fold in self._protocol.scored_folds
            ]
            count_trials(results[ENSEMBLE], [])
        table = self._by_language[self._by_language["kind"] != "language"].set_index("group")
        groups = table.to_dict("index").items()
        results[self.exported].groups = {name: LanguageGroup(**group) for name, group in groups}
        return results

    def _of_method(self, name: str) -> MethodResult:
        protocol, result = self._protocol, self._scored(name)
        searches = {fold: own[name].result for fold, own in self._committees.items()}
        best = [searches[fold].chosen[0] for fold in protocol.scored_folds]
        chosen = searches[FINAL].chosen if len(protocol.folds) == 1 else best
        result.selected = [trial.config for trial in chosen]
        result.recommended = searches[FINAL].chosen[0].config if result.beats_chance else {}
        inner_scores = [trial.outcome.score or 0 for trial in best]
        result.best_inner_score = protocol.metric.sign * float(np.mean(inner_scores))
        count_trials(result, searches.values())
        return result

    def _scored(self, name: str) -> MethodResult:
        kind, metric, predictions = (
            self._protocol.kind,
            self._protocol.metric,
            self._predictions[name],
        )
        texts = self._label, self._clusters
        pooled = {own.name: pooled_score(own, predictions, *texts) for own in kind.pooled_metrics}
        if name == self.exported:
            row = self._by_language.iloc[0]
            own = Score(score=row["score"], interval=(row["low"], row["high"]))
        else:
            own = pooled_score(metric, predictions, *texts)
        result = MethodResult(score=own.score, interval=own.interval, pooled=pooled)
        result.over_mean = pooled_gain(kind.error_metric, predictions, self._baseline, *texts)
        if metric.chance is None:
            result.beats_chance = result.over_mean.interval[0] > 0
        else:
            result.beats_chance = result.interval[0] > metric.chance
        return result

    def tables(self, row_numbers: np.ndarray) -> dict[str, pd.DataFrame]:
        """`row_numbers` has each original text's place in its file."""
        protocol, rows, kind = self._protocol, self._protocol.rows, self._protocol.kind
        predictions = pd.DataFrame(
            {
                "row": row_numbers[self.rows],
                "query": True,
                "language": rows.language[self.rows],
                "label": kind.shown(self._label),
                **kind.columns(self._predictions[self.exported]),
                **{name: kind.columns(own)[PREDICTION] for name, own in self._predictions.items()},
            },
            row_numbers[self.rows],
        )
        first = self._committees[FINAL][self._names[0]].result
        trained = protocol.whole(FINAL).training_rows(rows, first.chosen[0].config)
        training = pd.DataFrame(
            {
                "label": kind.shown(rows.label[trained]),
                "language": rows.language[trained],
                "translated": rows.is_translation[trained],
            }
        )
        tables = {
            "predictions": predictions,
            "scores": self._by_language,
            "training": training.value_counts().reset_index(),
        }
        if effects := first.refits[-1].effects:
            tables["effects"] = effects_table(effects)
        return tables


def experiment_result(
    protocol: Protocol, plan: Experiment, search: SearchResult[Refit]
) -> ExperimentResult:
    score = None
    if search.chosen:
        score = protocol.metric.sign * (search.chosen[0].outcome.score or 0)
    return ExperimentResult(**asdict(plan), score=score)
