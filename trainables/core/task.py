"""What the engine asks of a task. A task imports neither Ray, Optuna nor MLflow."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pandas as pd

from trainables.core.arrays import Arrays
from trainables.core.identity import Identity
from trainables.core.pieces import NOTHING_MADE, Made, Piece
from trainables.core.space import Space, Value
from trainables.core.summary import MethodResult, Summary
from trainables.core.trials import Budget, Curve, Outcome, Search, State, Trial

AS_FILES = ("predictions", "test_predictions")


class Storable(Protocol):
    def to_arrays(self) -> Arrays: ...


@dataclass(frozen=True)
class WorkerNeeds:
    """A pack of trials needs this much of a worker."""

    base_bytes: int
    bytes_per_trial: int
    cpu_pack: int  # the most trials in a pack on a CPU
    gpu_pack: int
    whole_machine: bool = False  # on a CPU, a pack takes every core in place of one


@dataclass(frozen=True)
class Costs:
    """The work of one trial and of a search's refit is estimated in a unit of the task's own."""

    trial: float
    refit: float
    setup: float = 0.0  # what the search's first job does besides
    share_if_common: float = 1.0  # of a trial's work, if each search of the method has that trial
    fresh_fits: float = 0.0  # of the refit, which each prepare their data as a first trial does
    voters: int = 1  # trials that the refit's work is for. A search that has fewer has less


@dataclass(frozen=True)
class SearchResult[RefitT: Storable]:
    chosen: list[Trial]  # as `Task.select` returned them, with their validation predictions
    refits: list[RefitT]  # one for each part
    states: list[State]  # of all the search's trials


@dataclass(frozen=True)
class Findings:
    summary: Summary
    tables: dict[str, pd.DataFrame]  # each becomes an artifact in MLflow

    @property
    def files(self) -> dict[str, str]:
        """Name the tables that are also CSV files in the study's folder, and those files."""
        return {name: f"{name}.csv" for name in AS_FILES if name in self.tables}


@dataclass(frozen=True)
class Ablation:
    """An ablation runs the study again with `--set name=value`."""

    name: str
    value: Value


class Task[RefitT: Storable](ABC):
    """A task is sent to each worker once. `RefitT` is what one part of a refit gives."""

    dataset: str
    space: Space
    seed: int
    notes: list[str]  # what was understood of the data, for the user to read before training
    synthetic: bool
    budget: Budget  # the driver sets it, from the study's folder
    # So many first trials are proposed from no labels, and alike in every search of a method.
    common_trials = 0

    @property
    def inflated(self) -> bool:
        """Say whether the settings let held-out labels raise the scores."""
        return False

    @abstractmethod
    def identity(self) -> Identity: ...

    @abstractmethod
    def particulars(self) -> object:
        """Return all that `conclude` uses beyond the identity, such as names and row numbers."""

    @abstractmethod
    def searches(self) -> list[Search]: ...

    @abstractmethod
    def default_budget(self, gpu: bool) -> Budget: ...

    def trials_asked(self) -> int | None:
        """Return the budget that the user gave as a setting, which then acts as --trials does."""
        return None

    def most_trials(self, search: Search) -> int | None:
        """Return the trials at which a costly search stops, whatever the budget."""
        return None

    def largest_pack(self, search: Search) -> int | None:
        """Return the most trials of this search in a pack, if fewer than `worker_needs` allows."""
        return None

    def follows(self, search: Search) -> Search | None:
        """Return a search that must end first. Its best trial gives any values this one lacks."""
        return None

    def ablations(self) -> dict[str, list[Ablation]]:
        """Return the changes that would make a difference, under their names in --ablate."""
        return {}

    @abstractmethod
    def worker_needs(self) -> WorkerNeeds: ...

    @abstractmethod
    def costs(self, search: Search) -> Costs: ...

    def speed(self, gpus: float) -> float | None:
        """Estimate the work done in a second, on `gpus` cards or else on this machine's CPU."""
        return None

    @abstractmethod
    def scored_rows(self) -> int:
        """Count the predictions that `conclude` scores, on which its time depends."""

    def pieces(self, search: Search, configs: Sequence[Mapping[str, Any]]) -> Sequence[Piece]:
        """List the shared work that a pack needs or, with no `configs`, that a refit does."""
        return ()

    def make(self, piece: Piece, device: str) -> Arrays:
        """Make one of the task's own `pieces`, on a worker."""
        raise NotImplementedError

    @abstractmethod
    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
        made: Made = NOTHING_MADE,
    ) -> list[Outcome]:
        """Train a pack, on a worker. `earlier` has the curves of earlier waves, for pruning."""

    @abstractmethod
    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        """Return the trials to refit, best first. `with_predictions` reads a trial's from disk."""

    @abstractmethod
    def refit_parts(self, search: Search, chosen: Sequence[Trial]) -> int:
        """Count the jobs that the refit is shared among. Each is stored as it ends."""

    @abstractmethod
    def refit(
        self, search: Search, chosen: Sequence[Trial], part: int, device: str, made: Made
    ) -> RefitT:
        """Train the choice on the whole training side and predict the test side, on a worker."""

    @abstractmethod
    def read_refit(self, arrays: Arrays) -> RefitT:
        """Undo a refit's `to_arrays`."""

    @abstractmethod
    def conclude(self, results: Mapping[Search, SearchResult[RefitT]], model: Path) -> Findings:
        """Score the held-out predictions, and export the final model to the folder `model`."""


def count_trials(result: MethodResult, searches: Iterable[SearchResult[Any]]) -> None:
    """Note in a method's result how the trials of its searches ended."""
    states = [state for search in searches for state in search.states]
    result.trials = len(states)
    result.failed = states.count("failed")
    result.pruned = states.count("pruned")
