"""Train a search's choice on the whole training side of its fold, and predict the test users."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.pieces import Made
from trainables.core.trials import Trial, tuned, untuned
from trainables.people.blending.blend import Blend
from trainables.people.blending.calibration import Calibrator
from trainables.people.committee import fit_committee, validation_scores
from trainables.people.folds import EVERYONE
from trainables.people.method import Method
from trainables.people.pipeline import Pipeline
from trainables.people.probes import fewer_shots, shuffled_questions
from trainables.people.protocol import Protocol
from trainables.people.splits import Split, Splitter

SINGLE = ("inner", "unaided", "tuned", "untuned", "by_shots", "shuffled", "diagnostic")
BLEND = TypeAdapter(Blend)


@dataclass(frozen=True)
class Diagnostic:
    """A data set may measure something of its own in how a method encodes the test users."""

    table: str  # its name among the study's tables, which has each user's means
    columns: tuple[str, ...]
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # encoding, label, user


@dataclass
class Refit:
    """Each array ends in its users' rows, end to end. What does not apply to a fold is unset."""

    # The committee's predictions of the training users, by models that left them out
    inner: np.ndarray | None = None
    unaided: np.ndarray | None = None  # had they given no support

    # Predictions of the test users
    tuned: np.ndarray | None = None  # by the committee
    untuned: np.ndarray | None = None  # by trial 0, unless it is the whole committee
    by_shots: np.ndarray | None = None  # with each of `fewer_shots`
    shuffled: np.ndarray | None = None  # see `shuffled_questions`
    diagnostic: np.ndarray | None = None  # (columns, rows)

    # The exported model, which only the fold of everyone has
    blend: Blend | None = None
    pipeline: Arrays = field(default_factory=dict)

    def to_arrays(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in SINGLE if getattr(self, name) is not None}
        if self.blend:
            arrays["blend"] = np.frombuffer(BLEND.dump_json(self.blend), np.uint8)
        return arrays | with_prefix("pipeline", self.pipeline)

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Refit":
        single: dict[str, Any] = {name: arrays.get(name) for name in SINGLE}
        blend = BLEND.validate_json(arrays["blend"].tobytes()) if "blend" in arrays else None
        return cls(**single, blend=blend, pipeline=under_prefix("pipeline", arrays))


@dataclass(frozen=True)
class Refitter:
    protocol: Protocol
    splitter: Splitter
    method: Method
    fold: str
    chosen: Sequence[Trial]
    device: str
    made: Made

    def on_every_item(self, diagnostic: Diagnostic | None) -> Refit:
        fold, split = self.fold, self.splitter.outer(self.fold, self.method.preprocessor)
        pipeline, refit = self._pipeline(split, tuned(self.chosen)), Refit()
        votes = self._calibrator.votes(validation_scores(tuned(self.chosen)))
        refit.inner = pipeline.blend.predict(votes, self.protocol.kind)
        refit.unaided = pipeline.blend.unaided(votes, self.protocol.kind)
        questions = self.protocol.cohort.questions(self.protocol.folds[fold])
        if questions.users:
            refit.tuned = pipeline.predict(questions)
        if fold == EVERYONE:
            refit.blend, refit.pipeline = pipeline.blend, pipeline.save()
            return refit

        if len(self.chosen) > 1 and untuned(self.chosen):
            refit.untuned = self._pipeline(split, untuned(self.chosen)).predict(questions)
        best = pipeline.voters[0][1].voters[0]
        if best.takes_any_support and (shots := fewer_shots(self.protocol)):
            refit.by_shots = np.array([pipeline.predict(questions.with_first(k)) for k in shots])
        refit.shuffled = pipeline.predict(shuffled_questions(self.protocol, fold))
        if diagnostic:
            encodings = [best.encode(held.rows) for held in split.held_out.values()]
            refit.diagnostic = self._measure(diagnostic, [e for e in encodings if e is not None])
        return refit

    def without_items(self, item_fold: int) -> Refit:
        split = self.splitter.outer(self.fold, self.method.preprocessor, item_fold)
        questions = self.protocol.cohort.questions(self.protocol.folds[self.fold])
        return Refit(tuned=self._pipeline(split, tuned(self.chosen)).predict(questions))

    @property
    def _calibrator(self) -> Calibrator:
        return self.splitter.calibrator(self.fold, self.method, self.made)

    def _pipeline(self, split: Split, trials: Sequence[Trial]) -> Pipeline:
        settings, calibrator = self.protocol.settings, self._calibrator
        committee = fit_committee(self.method, split.training, trials, settings.models, self.device)
        blend = calibrator.fit(calibrator.votes(validation_scores(trials)))
        terms = calibrator.terms if blend.is_personal else None
        voters = [(split.preprocessor, committee)]
        return Pipeline(voters, blend, terms, self.protocol.kind, settings.support_size)

    def _measure(self, diagnostic: Diagnostic, encodings: list[np.ndarray]) -> np.ndarray | None:
        if not encodings:
            return None
        cohort, users = self.protocol.cohort, self.protocol.folds[self.fold]
        side = self.protocol.kind.side(cohort.label[cohort.rows_of(users)])
        return diagnostic.measure(np.vstack(encodings), side, cohort.owners(users))
