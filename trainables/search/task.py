"""What the engine asks of a task. Imports neither Ray, Optuna nor MLflow."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd

from search_spaces import Config, Space

Arrays = dict[str, np.ndarray]
Curve = dict[int, float]  # validation score by training step


@dataclass(frozen=True)
class Search:
    """One Optuna study: a method, tuned on the training side of one fold."""

    method: str
    fold: str
    vital: bool = field(default=True, compare=False)  # if not, it may end with nothing chosen

    def __str__(self) -> str:
        return f"{self.method} {self.fold}"


@dataclass(frozen=True)
class Budget:
    """How much work a study does. Fixed when it is created, except that `trials` may grow."""

    trials: int  # in each search
    wave: int  # trials in the first wave
    seeds: int = 1  # models trained on each inner split of a trial
    repeats: int = 1  # times that the inner split is drawn


@dataclass(frozen=True)
class Demand:
    """What one pack needs of a worker."""

    base_bytes: int
    bytes_per_trial: int
    cpu_pack: int  # most trials in a pack on a CPU
    gpu_pack: int
    whole_machine: bool = False  # on a CPU, a pack takes every core in place of one


@dataclass
class Outcome:
    """What training one configuration gave. Higher scores are better."""

    state: Literal["complete", "pruned", "failed"]
    score: float | None = None
    curve: Curve = field(default_factory=dict)
    chosen: Config = field(default_factory=dict)  # values read off the curve
    reason: str = ""
    predictions: np.ndarray | None = None  # on validation rows


@dataclass
class Trial:
    number: int
    config: Config
    outcome: Outcome
    started: float = 0.0
    seconds: float = 0.0  # its share of the pack's time
    host: str = ""


@dataclass
class Refit:
    """The end of one search."""

    chosen: list[Trial]  # best first, with their validation predictions
    arrays: Arrays  # all that `Task.refit` returned


@dataclass
class Findings:
    summary: dict[str, Any]  # has "methods": {name: {"score", "interval", ...}}
    tables: dict[str, pd.DataFrame]  # become artifacts


def derive(seed: object, *purpose: object) -> int:
    """An independent seed for each use of the study's seed."""
    return zlib.crc32(" ".join(map(str, (seed, *purpose))).encode())


def best_trials(trials: Sequence[Trial], top: int) -> list[Trial]:
    return sorted(trials, key=lambda trial: (-(trial.outcome.score or 0), trial.number))[:top]


class Task(Protocol):
    kind: str  # the task's folder in search_spaces/, and its chapter of the report
    dataset: str
    space: Space
    seed: int
    budget: Budget

    def identity(self) -> dict[str, Any]:
        """Everything besides the space and the seed that results depend on."""

    def outdated(self, identity: Mapping[str, Any]) -> str:
        """Why a study that an earlier release stored with this `identity` cannot go on, if so."""

    def describe(self) -> list[str]:
        """What was understood of the data, for the user to read before training."""

    def searches(self) -> list[Search]: ...

    def default_budget(self, gpu: bool) -> Budget: ...

    def demand(self) -> Demand: ...

    def costs(self, search: Search) -> tuple[float, float]:
        """Roughly, the work of one trial and of the refit, in a unit of the task's own."""

    def speed(self, gpus: float) -> float | None:
        """That unit's count a second, on `gpus` cards or else on this machine's CPU, if known."""

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        """On a worker: train a pack. `earlier` has the curves of earlier waves, for pruning."""

    def select(self, search: Search, trials: Sequence[Trial]) -> list[Trial]:
        """The complete trials to refit, best first."""

    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """How many jobs the refit is shared among. Each is stored as it ends."""

    def refit(self, search: Search, chosen: Sequence[Trial], part: int, device: str) -> Arrays:
        """On a worker: train the choice on the whole training side, and predict the test side."""

    def conclude(self, refits: Mapping[Search, Refit], model: Path) -> Findings:
        """Score the held-out predictions, and export the final model to the folder `model`."""
