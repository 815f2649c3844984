"""Clocks, and the rows that a benchmark reports."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import torch


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    unit: str
    peer: float | None = None


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def rate(step: Callable[[], object], warm_up: int, steps: int) -> float:
    """Steps a second."""
    seconds(lambda: [step() for _ in range(warm_up)])
    return steps / seconds(lambda: [step() for _ in range(steps)])
