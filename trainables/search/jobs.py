"""The three kinds of work that a worker does. They are plain Python, which Ray only carries."""

import math
import socket
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.pieces import Made, Piece
from trainables.core.task import Task
from trainables.core.trials import Curve, Outcome, Search, Trial
from trainables.search.failures import is_machines_failure, is_out_of_memory, reason

SECONDS = "seconds to make"  # among a piece's arrays


@dataclass
class Making:
    """It makes a piece, for the `search` that asked first."""

    search: Search
    piece: Piece

    @property
    def key(self) -> str:
        return self.piece.name

    def run(self, task: Task[Any], device: str) -> Arrays:
        """Return nothing if it raises. A pack that needs it then halves it, to find the culprit."""
        started = time.time()
        try:
            arrays = task.make(self.piece, device)
        except Exception as error:
            if is_machines_failure(error) and not is_out_of_memory(error):
                raise
            return {}
        return arrays | {SECONDS: np.array(time.time() - started)}


@dataclass
class Pack:
    """A pack scores configurations of one search together, as trials `first`, `first` + 1, ..."""

    search: Search
    first: int
    configs: list[dict[str, Any]]
    earlier: list[Curve]
    pieces: Sequence[Piece] = ()
    made: Made = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.search} trial {self.first}"

    def without_arrays(self) -> Self:
        return replace(self, earlier=[], made={})

    def run(self, task: Task[Any], device: str) -> list[Trial]:
        """Raise only for a failure of the machine."""
        started = time.time()
        outcomes = self._evaluate(task, self.configs, device)
        fits = [own.name for own in self.pieces if own.name in self.made and not own.lasting]
        in_pieces = sum(float(self.made[name][SECONDS]) for name in fits)
        seconds = (time.time() - started + in_pieces) / len(self.configs)
        trials = []
        for number, (config, outcome) in enumerate(
            zip(self.configs, map(_checked, outcomes), strict=True), self.first
        ):
            settled = _settled(config, outcome)
            trials.append(Trial(number, settled, outcome, started, seconds, socket.gethostname()))
        return trials

    def _evaluate(
        self, task: Task[Any], configs: list[dict[str, Any]], device: str
    ) -> list[Outcome]:
        """Halve a pack that raises, until it fits in memory or the culprit fails alone."""
        try:
            return task.evaluate(self.search, configs, self.earlier, device, self.made)
        except Exception as error:
            may_fit_in_halves = is_out_of_memory(error) and len(configs) > 1
            if is_machines_failure(error) and not may_fit_in_halves:
                raise
            if len(configs) == 1:
                return [Outcome("failed", reason=reason(error))]
        # This is outside the handler, whose traceback keeps the failed attempt's tensors alive.
        middle = len(configs) // 2
        first_half = self._evaluate(task, configs[:middle], device)
        return first_half + self._evaluate(task, configs[middle:], device)


@dataclass
class Refitting:
    search: Search
    chosen: list[Trial]
    part: int
    pieces: Sequence[Piece] = ()
    made: Made = field(default_factory=dict)

    @property
    def key(self) -> str:
        return f"{self.search} refit {self.part}"

    def run(self, task: Task[Any], device: str) -> Arrays:
        refit = task.refit(self.search, self.chosen, self.part, device, self.made)
        arrays: Arrays = refit.to_arrays()
        return arrays


Job = Making | Pack | Refitting


def _checked(outcome: Outcome) -> Outcome:
    """Optuna and JSON take no NaN."""
    if outcome.score is None or math.isfinite(outcome.score):
        return outcome
    curve = {step: score for step, score in outcome.curve.items() if math.isfinite(score)}
    return Outcome("failed", curve=curve, reason="diverged: its score was not a number")


def _settled(config: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    """Put the chosen step in place of the checkpoints. A failed trial chose none."""
    return {k: v for k, v in config.items() if not isinstance(v, tuple)} | outcome.chosen
