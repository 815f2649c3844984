"""Ray Tune runs the schedule's jobs: one Tune trial a job, on actors that are reused."""

import os
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import torch
from ray import tune
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from trainables.core.task import Task
from trainables.errors import StudyError
from trainables.search.allocation import Allocation
from trainables.search.cards import card_bytes
from trainables.search.failures import is_machines_failure, reason
from trainables.search.jobs import Job
from trainables.search.resources import live_nodes
from trainables.search.schedule import Schedule

ATTEMPTS = 4  # of a job whose worker dies, or is replaced for a failure of its machine


class Parcel:
    """Tune keeps every trial's configuration and result. It keeps these empty."""

    def __init__(self, content: Any) -> None:
        self._content = content

    def __deepcopy__(self, memo: object) -> "Parcel":
        return self

    def take(self) -> Any:
        content, self._content = self._content, None
        return content


class Worker(tune.Trainable):
    def setup(  # type: ignore[override]
        self, config: dict[str, Any], task: Task[Any], allocation: Allocation, home: str
    ) -> None:
        self.task, self.device, self.home = task, "cpu", home
        torch.set_num_threads(allocation.cpus)
        if allocation.gpus and card_bytes():
            self.device = "cuda"
            # Ray's fractions are bookkeeping only.
            torch.cuda.set_per_process_memory_fraction(float(allocation.gpus))

    def step(self) -> dict[str, Any]:
        # Tune moves to a folder of its own, where a method's relative paths would lead nowhere.
        with suppress(OSError):  # another machine may have no such folder
            os.chdir(self.home)
        try:
            result = self.config["job"].take().run(self.task, self.device)
        except Exception as error:
            if is_machines_failure(error):
                # Tune never reuses a worker that raised. It reports the last line of the message.
                raise RuntimeError(reason(error)) from None
            result = StudyError(f"the refit failed. {reason(error)}")
        return {"done": True, "result": Parcel(result)}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True


class Watcher(tune.Callback):
    """Tune tells only a callback that a worker has started, and why one died."""

    any_started, cause = False, ""

    def on_trial_start(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.any_started = True

    def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self.cause = str(trial.get_error()).strip().rpartition("\n")[2][:300]


class Keeper(FIFOScheduler):
    """It keeps idle workers between waves. Tune would end each one that no job is waiting for.

    Tune has no setting for that, so this raises the size of its private cache of actors.
    """

    def __init__(self) -> None:
        super().__init__()
        self._kept = 0
        self._resize: Callable[[int], None] | None = None

    def on_trial_add(self, tune_controller: Any, trial: Any) -> None:
        cache = tune_controller._tune_controller._actor_cache
        self._resize = partial(cache.increase_max, trial.placement_group_factory)

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Leave a free worker to the next new job.

        Tune would give it to the oldest job that waits, and end the worker that is starting for
        that one. Where jobs are shorter than a start, no second worker would ever be ready.
        """

    def keep(self, workers: int) -> None:
        if self._resize:
            self._resize(workers - self._kept)
            self._kept = workers


class JobSearcher(Searcher):
    """Tune's searcher hands out the schedule's jobs.

    Tune turns an exception in `on_trial_complete` into a trial's error, so results are only
    queued there, and recorded in `suggest`, which Tune calls on every turn of its loop.
    """

    def __init__(
        self,
        schedule: Schedule,
        allocation: Allocation,
        patience: float,
        on_turn: Callable[[bool], None],
    ) -> None:
        super().__init__(metric="done", mode="max")
        self._schedule, self._allocation = schedule, allocation
        self._patience, self._on_turn = patience, on_turn
        self.watcher, self.keeper = Watcher(), Keeper()
        self._out: dict[str, tuple[Job, Parcel]] = {}
        self._back: list[tuple[str, Any]] = []
        self._losses: Counter[str] = Counter()
        self._looked, self._staffed, self._slots = 0.0, time.monotonic(), 0

    def __getstate__(self) -> dict[str, Any]:
        return {}  # a study resumes from Optuna's journal, never from Tune's snapshots

    def save(self, checkpoint_path: str) -> None:
        """See `__getstate__`."""

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._back.append((trial_id, None if error or not result else result["result"].take()))

    def suggest(self, trial_id: str) -> Any:
        while self._back:
            self._record(*self._back.pop(0))
        self._watch_workers()
        job = self._schedule.next_job() if len(self._out) < max(self._slots, 1) else None
        self.keeper.keep(self._slots if self._schedule.has_jobs_to_come else 0)
        if job is None:
            return Searcher.FINISHED if self._schedule.finished else None
        self._out[trial_id] = job, Parcel(job)
        return {"job": self._out[trial_id][1]}

    def _record(self, trial_id: str, result: Any) -> None:
        if trial_id not in self._out:
            return  # Tune may report one death twice
        job, parcel = self._out.pop(trial_id)
        parcel.take()
        if isinstance(result, StudyError):
            raise StudyError(f"{job.search}: {result}")
        if result is not None:
            self._schedule.absorb(job, result)
            return
        self._losses[job.key] += 1
        if self._losses[job.key] == ATTEMPTS:
            raise StudyError(
                f"a worker died {ATTEMPTS} times on {job.search} ({self.watcher.cause}). "
                "Finished trials are kept: the same command resumes."
            )
        self._schedule.retry(job)

    def _watch_workers(self) -> None:
        now = time.monotonic()
        if now - self._looked < 0.5:
            return
        alive = self._allocation.slots(live_nodes())
        self._looked, self._slots = now, max(alive, self._allocation.promised)
        self._on_turn(alive > 0 and self.watcher.any_started)
        if alive:
            self._staffed = now
        elif now - self._staffed > self._patience:
            raise StudyError(
                f"no worker has offered {self._allocation} for {self._patience:.0f} s "
                "(see --wait). Finished trials are kept: the same command resumes."
            )


def run_jobs(
    task: Task[Any],
    schedule: Schedule,
    allocation: Allocation,
    patience: float,
    on_turn: Callable[[bool], None],
) -> None:
    os.environ.update(
        RAY_AIR_NEW_OUTPUT="0",  # which prints a banner even when told to be silent
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_GLOBAL_CHECKPOINT_S="1e9",
        TUNE_MAX_PENDING_TRIALS_PG="100000",  # the searcher sets the limit, as workers come and go
    )
    worker = tune.with_parameters(Worker, task=task, allocation=allocation, home=str(Path.cwd()))
    searcher = JobSearcher(schedule, allocation, patience, on_turn)
    with tempfile.TemporaryDirectory() as scratch:
        tune.Tuner(
            tune.with_resources(worker, {"cpu": allocation.cpus, "gpu": allocation.gpus}),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=searcher.keeper,
                num_samples=-1,
                reuse_actors=True,
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=scratch,
                verbose=0,
                callbacks=[searcher.watcher],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
    if not schedule.finished:
        raise KeyboardInterrupt  # Tune returns normally when a signal stops it
