"""MetaDACNN beside its stock peer: the trainer alone, and then a whole study."""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.inputs import Options, hazumi, people_task
from benchmarks.measure import Measured, Row, command, cores, scratch_folder, step_rates
from benchmarks.stock.metadacnn import Trainer, Users, settings_for
from benchmarks.stock.study import Fold, Job
from trainables.core.hardware import best_device
from trainables.core.request import Request
from trainables.people.method import Member
from trainables.people.methods import METHODS
from trainables.people.oversampling import oversample
from trainables.people.preprocessing.standard import StandardInputs
from trainables.people.rows import TrainingSet
from trainables.people.task import PeopleTask
from trainables.search.waves import propose

METHOD = "metadacnn"
# Both sides train every trial for the same number of steps. Ours also refits, once a search.
WORK = {
    "tuned": {"inner_folds": 5, "steps": 150, "top": 1, "models": 1},
    "extended": {"steps": 80, "top": 1, "models": 1},
}
NAMES = {"tuned": "the paper's inputs", "extended": "the default space"}
TRIALS = {("cpu", "tuned"): 8, ("cpu", "extended"): 24, ("cuda", "extended"): 768}  # a search


def run(options: Options) -> Iterator[Row]:
    device = best_device()
    for space, overrides in WORK.items():
        with scratch_folder() as folder:
            data: dict[str, Any] = hazumi(options, folder)
            task = people_task(Request(**data, methods=[METHOD], space=space, overrides=overrides))
            task.budget = task.default_budget(device == "cuda")
            row, setting, sharers = _trainers(task, device, options.quick)
            yield row
            trials = TRIALS.get((device, space), 0)
            if options.quick:
                trials = trials // 6 if space == "extended" else 0
            if trials:
                ours, seconds = _our_study(folder, data, space, trials)
                peer = _stock_study(folder, task, setting, sharers, seconds)
                fits = task.protocol.settings.inner_folds * task.budget.repeats * task.budget.seeds
                work = (
                    f"Whole study, {NAMES[space]}, {fits} fits × {overrides['steps']} steps a trial"
                )
                yield Row(work, "trials/min", ours, peer)


def _trainers(task: PeopleTask, device: str, quick: bool) -> tuple[Row, dict[str, bool], int]:
    """Also return the peer's best setting, and its best number of processes."""
    gpu, training = device == "cuda", task.splitter.inner("fold-1", 0, StandardInputs).training
    config = propose(task.space.methods[METHOD], [], 2, "benchmark")[1] | {"smote_ratio": 1}
    needs, steps = task.worker_needs(), 40 if quick else 200
    members = task.budget.seeds * (needs.gpu_pack if gpu else needs.cpu_pack)
    (ours,) = step_rates(_our_step, [(training, config, members)], 2 if gpu else cores(), 5, steps)
    ours = replace(ours, value=ours.value * members, how=f"{ours.how} of {members} models")
    settings, crowds = settings_for(device), {cores()}
    if gpu:
        crowds = {min(cores(), n) for n in ((16,) if quick else (4, 8, 16))}
    variants = [(training, config, setting) for setting in settings]
    tried = [
        (rate, setting, n)
        for n in sorted(crowds)
        for rate, setting in zip(
            step_rates(_stock_step, variants, n, 5, steps), settings, strict=True
        )
    ]
    peer, setting, processes = max(tried, key=lambda rate: rate[0].value)
    rates = ", ".join(f"{_name(s)} × {n}: {rate.value:.0f}" for rate, s, n in tried)
    work = f"MetaDACNN's trainer, {NAMES[task.space.name]}"
    peer = replace(peer, how=f"the best of {rates}")
    return Row(work, "model-steps/s", ours, peer), setting, processes


def _name(setting: Mapping[str, bool]) -> str:
    name = "padded" if setting["padded"] else "unpadded"
    return f"{name} bf16" if setting["bf16"] else name


def _our_step(training: TrainingSet, config: dict[str, Any], count: int) -> Callable[[], object]:
    """`fit` pauses at each of its `steps`, which here is every one."""
    members = [Member(config | {"steps": range(1, 1000)}, seed % 4) for seed in range(count)]
    return METHODS[METHOD].fit(training, members, 0, best_device()).__next__


def _stock_step(
    training: TrainingSet, config: dict[str, Any], setting: dict[str, bool]
) -> Callable[[], None]:
    return Trainer(
        Users.oversampled(training.once(oversample), 1, best_device()), config, setting
    ).step


def _our_study(
    folder: Path, data: Mapping[str, str], space: str, trials: int
) -> tuple[Measured, float]:
    options = {**data, "method": METHOD, "space": space, "trials": trials, "out": "study"}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    arguments += [f"--set={name}={value}" for name, value in WORK[space].items()]
    spent, _ = command(folder, "trainables.study", *arguments, cached=True)
    result = json.loads((folder / "study" / "summary.json").read_text())["methods"][METHOD]
    return _per_minute(spent, result["trials"] - result["failed"]), spent.value


def _stock_study(
    folder: Path, task: PeopleTask, setting: dict[str, bool], sharers: int, seconds: float
) -> Measured:
    """It runs for about as long as ours did, so that starting up weighs the same on both."""
    splits = task.protocol.settings.inner_folds * task.budget.repeats
    folds = [stock_fold(task, inner) for inner in range(splits)]
    job = Job(folds, task.space.methods[METHOD], task.budget.seeds, setting, sharers, 0.9 * seconds)
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    spent, printed = command(folder, "benchmarks.stock.study", "job.pickle")
    return _per_minute(spent, int(printed.split()[-1]))


def stock_fold(task: PeopleTask, inner: int) -> Fold:
    cohort, split = task.protocol.cohort, task.splitter.inner("fold-1", inner, StandardInputs)
    users = [user for user in split.held_out if task.protocol.scorable[user]]
    rows = cohort.rows_of(np.array(users))
    owner = np.repeat(users, np.diff(cohort.starts)[users])
    tasks = [
        (np.flatnonzero(own & ~cohort.query[rows]), np.flatnonzero(own & cohort.query[rows]))
        for own in (owner == user for user in users)
    ]
    x = np.vstack([split.held_out[user].rows.x for user in users])
    return Fold(split.training.once(oversample), x, cohort.label[rows], tasks)


def _per_minute(spent: Measured, trials: int) -> Measured:
    return replace(spent, value=60 * trials / spent.value, how=f"{trials} in {spent.value:.0f} s")
