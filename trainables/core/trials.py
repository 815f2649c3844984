"""Searches, their budget, and their trials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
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


def with_shares(candidates: Sequence[Trial], shares: np.ndarray) -> list[Trial]:
    """Return the candidates that have any share of the vote."""
    pairs = zip(candidates, shares.tolist(), strict=True)
    return [replace(trial, share=share) for trial, share in pairs if share]


def with_untuned(
    voting: list[Trial], complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
) -> list[Trial]:
    """Add trial 0, with no share, if it is left out. It is then refitted and scored too."""
    if untuned(voting):
        return voting
    return voting + [replace(with_predictions(trial), share=0.0) for trial in untuned(complete)]


def tuned(chosen: Sequence[Trial]) -> list[Trial]:
    """Return the trials, of those that were refitted, whose vote is the method's result."""
    return [trial for trial in chosen if trial.share != 0]


def untuned(trials: Sequence[Trial]) -> list[Trial]:
    """Return trial 0, whose score shows what the search added, or nothing if it failed."""
    return [replace(trial, share=1.0) for trial in trials if trial.number == 0]
