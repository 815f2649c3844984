"""What the text task asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.identity import Version
from trainables.core.space import Parameter
from trainables.core.task import Costs
from trainables.core.trials import Curve, Outcome, Search, Trial, best_trials, with_shares
from trainables.core.voting import greedy_shares
from trainables.text.backbone import Backbone
from trainables.text.calibration import Calibration
from trainables.text.protocol import Protocol
from trainables.text.stored_model import Voter

CANDIDATES = 16  # of a search's best trials
DIVERGED = "diverged: predictions were constant or not finite"

Config = Mapping[str, Any]


@dataclass(frozen=True)
class Refit:
    """A refit is one chosen trial, as a model that has scored its fold's test texts."""

    number: int  # among the chosen
    test_scores: np.ndarray  # before any calibration
    weights: Arrays  # its own, if it is to be exported
    effects: Arrays = field(default_factory=dict)  # see text/effects.py

    def to_arrays(self) -> Arrays:
        arrays = with_prefix(f"member/{self.number}", self.weights)
        return (
            {f"test/{self.number}": self.test_scores} | arrays | with_prefix("effect", self.effects)
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Refit":
        ((number, scores),) = under_prefix("test", arrays).items()
        weights, effects = under_prefix(f"member/{number}", arrays), under_prefix("effect", arrays)
        return cls(int(number), scores, weights, effects)


@dataclass(frozen=True)
class TextMethod(ABC):
    protocol: Protocol
    backbones: Sequence[Backbone]  # the encoder, and any second one

    version: ClassVar[Version] = Version(1)

    @abstractmethod
    def evaluate(
        self, search: Search, config: Config, earlier: list[Curve], device: str
    ) -> Outcome:
        """The outcome's `predictions` are scores, which begin with those of `validation_rows`."""

    @abstractmethod
    def validation_rows(self, search: Search) -> np.ndarray: ...

    @abstractmethod
    def refit(self, search: Search, chosen: Sequence[Trial], number: int, device: str) -> Refit: ...

    @abstractmethod
    def voter(self, search: Search, trial: Trial, share: float) -> Voter:
        """Describe a chosen trial as the exported model holds it."""

    @abstractmethod
    def costs(self, search: Search, parameters: Mapping[str, Parameter]) -> Costs:
        """Count floating-point operations, at the middle of each range."""

    @abstractmethod
    def most_voters(self) -> int: ...

    def validation_sets(self, search: Search) -> list[np.ndarray]:
        """Return the sets of rows that each get a score of their own."""
        return [self.validation_rows(search)]

    def calibration(self, search: Search, scores: np.ndarray | None) -> Calibration:
        assert scores is not None
        label = self.protocol.rows.label[self.validation_rows(search)]
        return Calibration.fit(self.protocol.kind, scores[..., : len(label)], label)

    def predictions(self, search: Search, scores: np.ndarray | None) -> np.ndarray:
        """Calibrate all of a trial's validation scores."""
        assert scores is not None
        return self.calibration(search, scores).predict(scores, self.protocol.kind)

    def score(self, search: Search, predictions: np.ndarray) -> float:
        return self.protocol.score(predictions, self.validation_rows(search))

    def judged(self, search: Search, scores: np.ndarray) -> Outcome:
        """Return the outcome of a trial that gave these validation scores."""
        if diverged(scores):
            return Outcome("failed", reason=DIVERGED)
        score = self.score(search, self.predictions(search, scores))
        return Outcome("complete", score, predictions=scores)

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        """Choose the trials that score best together, best first."""
        candidates = list(map(with_predictions, best_trials(complete, CANDIDATES)))
        predictions = [self.predictions(search, t.outcome.predictions) for t in candidates]
        shares = greedy_shares(predictions, 0, partial(self.score, search), self.most_voters())
        return with_shares(candidates, shares)


def diverged(scores: np.ndarray) -> bool:
    return not (np.isfinite(scores).all() and np.ptp(scores, axis=-1).any())


def middles(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    """Return a configuration that costs about what an average trial does."""
    return {
        name: np.mean(p.range) if p.range else p.choices[0] if p.choices else p.value
        for name, p in parameters.items()
    }
