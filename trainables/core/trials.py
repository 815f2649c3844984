"""Searches, their budget, and their trials."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.space import Config

Curve = dict[int, float]  # the validation score at each training step
State = Literal["complete", "pruned", "failed"]


@dataclass(frozen=True)
class Search:
    """A search tunes one method on the training side of one fold. It is one Optuna study."""

    method: str
    fold: str
    required: bool = field(default=True, compare=False)  # if not, all of its trials may fail

    def __str__(self) -> str:
        return f"{self.method} {self.fold}"


@dataclass(frozen=True)
class Budget:
    """A study's budget is fixed when the study is created, except that `trials` may grow."""

    trials: int  # in each search
    wave: int  # trials in the first wave
    seeds: int = 1  # models trained on each inner split of a trial
    repeats: int = 1  # times that the inner split is drawn


@dataclass
class Outcome:
    """An outcome is what training one configuration gave. A higher score is better."""

    state: State
    score: float | None = None
    curve: Curve = field(default_factory=dict)
    chosen: Config = field(default_factory=dict)  # values that were read off the curve
    reason: str = ""
    predictions: np.ndarray | None = None  # on validation rows
    kept: Arrays = field(default_factory=dict)  # the trial's model, if it may vote as it is


@dataclass
class Trial:
    number: int
    config: Config
    outcome: Outcome
    started: float = 0.0
    seconds: float = 0.0  # its share of the pack's time
    host: str = ""
    share: float | None = None  # of the vote, once chosen, if the task weighs its choice


def best_trials(trials: Sequence[Trial], count: int) -> list[Trial]:
    """Return the `count` highest scores, best first. The earlier trial wins a tie."""
    return sorted(trials, key=lambda trial: (-(trial.outcome.score or 0), trial.number))[:count]
