"""MetaDACNN beside its stock peer: the trainer alone, and then a whole study."""

import json
import pickle
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchmarks.inputs import Options, hazumi, people_task
from benchmarks.measure import Measured, Row, command, cores, scratch_folder, step_rates
from benchmarks.stock.metadacnn import Trainer, Users, settings_for
from benchmarks.stock.study import METHOD, Job
from trainables.core.hardware import best_device
from trainables.core.request import Request
from trainables.people.method import Member
from trainables.people.methods import METHODS
from trainables.people.oversampling import oversample
from trainables.people.preprocessing.standard import StandardInputs
from trainables.people.rows import TrainingSet
from trainables.people.task import PeopleTask
from trainables.search.waves import propose

NAMES = {"extended": "the default space", "tuned": "the paper's inputs"}
QUICK_TRIALS = 4


def run(options: Options) -> Iterator[Row]:
    device = best_device()
    for space, name in NAMES.items():
        with scratch_folder() as folder:
            data: dict[str, Any] = hazumi(options, folder)
            request = Request(**data, methods=[METHOD], space=space)
            task = people_task(request)
            budget = task.budget = task.default_budget(device == "cuda")
            row, setting, sharers = _trainers(task, device, options.quick)
            yield row
            if options.quick and space != "extended":
                continue
            trials = QUICK_TRIALS if options.quick else budget.trials
            ours = _our_study(folder, data, space, trials)
            job = Job(request, trials, budget.seeds, budget.repeats, setting, sharers)
            work = f"Whole nested study, {name}, {trials} trials a search"
            yield Row(work, "s", ours, _stock_study(folder, job))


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


def _our_study(folder: Path, data: Mapping[str, str], space: str, trials: int) -> Measured:
    options = {**data, "method": METHOD, "space": space, "trials": trials, "out": "study"}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    spent, _ = command(folder, "trainables.study", *arguments, cached=True)
    result = json.loads((folder / "study" / "summary.json").read_text())["methods"][METHOD]
    return replace(spent, how=f"held-out AUC {result['score']:.3f}")


def _stock_study(folder: Path, job: Job) -> Measured:
    (folder / "job.pickle").write_bytes(pickle.dumps(job))
    spent, printed = command(folder, "benchmarks.stock.study", "job.pickle", cached=True)
    return replace(spent, how=f"held-out AUC {float(printed.split()[-1]):.3f}")
