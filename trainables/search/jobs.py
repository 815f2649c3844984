"""The two kinds of work that a worker does. Plain Python: Ray only carries them."""

import math
import socket
import time
from dataclasses import dataclass
from typing import Any

from trainables.search.task import Arrays, Curve, Outcome, Search, Task, Trial


def reason(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"


@dataclass
class Pack:
    """Configurations of one search, trained together. They are trials `first`, `first` + 1, ..."""

    search: Search
    first: int
    configs: list[dict[str, Any]]
    earlier: list[Curve]

    def run(self, task: Task, device: str) -> list[Trial]:
        started = time.time()
        outcomes = list(map(_checked, self._evaluate(task, self.configs, device)))
        seconds = (time.time() - started) / len(self.configs)
        return [
            Trial(
                number, _settled(config, outcome), outcome, started, seconds, socket.gethostname()
            )
            for number, (config, outcome) in enumerate(
                zip(self.configs, outcomes, strict=True), self.first
            )
        ]

    def _evaluate(self, task: Task, configs: list[dict[str, Any]], device: str) -> list[Outcome]:
        """Halve a pack that raises, until it fits in memory or the culprit fails alone."""
        try:
            return task.evaluate(self.search, configs, self.earlier, device)
        except Exception as error:
            if len(configs) == 1:
                return [Outcome("failed", reason=reason(error))]
        # Outside the handler, whose traceback keeps the failed attempt's tensors alive.
        halves = configs[: len(configs) // 2], configs[len(configs) // 2 :]
        return [outcome for half in halves for outcome in self._evaluate(task, half, device)]


@dataclass
class Refitting:
    search: Search
    chosen: list[Trial]
    part: int

    def run(self, task: Task, device: str) -> Arrays:
        return task.refit(self.search, self.chosen, self.part, device)


Job = Pack | Refitting


def _checked(outcome: Outcome) -> Outcome:
    """Optuna and JSON take no NaN."""
    if outcome.score is None or math.isfinite(outcome.score):
        return outcome
    curve = {step: score for step, score in outcome.curve.items() if math.isfinite(score)}
    return Outcome("failed", curve=curve, reason="diverged: its score was not a number")


def _settled(config: dict[str, Any], outcome: Outcome) -> dict[str, Any]:
    """The configuration with each choice along the curve made. A failed trial made none."""
    return {k: v for k, v in config.items() if not isinstance(v, tuple)} | outcome.chosen
