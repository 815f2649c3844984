"""Run one study from start to end, or from wherever it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from trainables.core.files import replacing, write_json
from trainables.core.folder import Folder, locked, open_folder
from trainables.core.model_files import Description, read_description
from trainables.core.names import counted
from trainables.core.request import Request
from trainables.core.summary import Summary
from trainables.core.task import Task
from trainables.core.trials import Search, Trial
from trainables.search.progress import display
from trainables.search.resources import Allocation, allocate, check_request, live_nodes, uses_gpu
from trainables.search.schedule import Schedule
from trainables.search.tuning import run_jobs
from trainables.tracking.passwords import without_password
from trainables.tracking.tracker import Tracker


@dataclass(frozen=True)
class Finished:
    out: Path
    summary: Summary
    tables: dict[str, pd.DataFrame]
    run_id: str | None  # None if MLflow was out of reach at the end


def drive(task: Task[Any], request: Request, out: Path, uri: str, console: Console) -> Finished:
    """Ray must be running."""
    check_request(request.gpus_per_trial, request.wait)
    with locked(out, task.identity()), Tracker(uri, task.dataset) as tracker:
        folder = _open(task, request, out, tracker)
        may_send_rows = request.upload_rows or tracker.is_local()
        schedule = _search(task, request, folder, tracker, console)
        with console.status("Scoring, and saving the model") as status:
            findings = task.conclude(schedule.results(), out / "model")
            write_json(out / "summary.json", findings.summary.stored())
            for name, table in findings.files.items():
                with replacing(out / name) as partial:
                    table.to_csv(partial, index=False)
            status.update("Waiting for MLflow to record the rest")
            holds_rows = read_description(out / "model", Description).holds_rows
            with_model = may_send_rows or not holds_rows
            run_id = tracker.finish(_trials(schedule), findings, out, with_model)
    if not with_model:
        console.print(
            "The model holds training rows, so it was not sent to the MLflow server. "
            "To send it, run the same command with --upload-rows."
        )
    if run_id is None:
        console.print(
            f"MLflow at {without_password(uri, uri)} is missing part of this study, so there is no "
            f"report. Run the same command again to fill it in. {tracker.problem}"
        )
    tables = findings.tables | {"trials": _trial_table(schedule)}
    return Finished(out, findings.summary, tables, run_id)


def _open(task: Task[Any], request: Request, out: Path, tracker: Tracker) -> Folder:
    budget = task.default_budget(uses_gpu(request.gpus_per_trial))
    folder = open_folder(out, task.identity(), budget, request.trials or task.trials_asked())
    if tracker.follows_another(folder):
        folder = folder.with_new_id()
    task.budget = folder.budget
    return folder


def _search(
    task: Task[Any], request: Request, folder: Folder, tracker: Tracker, console: Console
) -> Schedule:
    """Run whatever trials and refits the folder lacks."""
    allocation = allocate(task.worker_needs(), request.gpus_per_trial, request.wait)
    schedule = Schedule(task, folder, allocation.pack)
    settings = task.identity().settings.that_shape_results()
    params = {"space": task.space.name, "seed": task.seed, **settings}
    tracker.begin(folder, _run_name(task), params, task.inflated)
    tracker.log_trials(_trials(schedule))
    schedule.on_trial = lambda search, trial: tracker.log_trials([(search, trial)])
    if not schedule.finished:
        console.print(_announcement(task, schedule, allocation, folder.path))
        with display(console, schedule) as refresh:
            run_jobs(task, schedule, allocation, request.wait, refresh)
    return schedule


def _run_name(task: Task[Any]) -> str:
    changes = "".join(f", {name}={value}" for name, value in task.space.overrides.items())
    name = f"{task.space.name}{changes}, seed {task.seed}"
    if task.synthetic:
        name += " (synthetic)"
    if task.inflated:
        name += " (inflated)"
    return name


def _announcement(task: Task[Any], schedule: Schedule, allocation: Allocation, out: Path) -> str:
    counts = schedule.counts()
    text = (
        f"{'Resuming' if counts.trials_done else 'Starting'} {out}: {counts.trials:,} trials in "
        f"{counted(counts.searches, 'search', 'searches')}, in packs of up to {allocation.pack} "
        f"on {allocation} each."
    )
    slots = max(allocation.slots(live_nodes()), allocation.promised)
    if speed := task.speed(allocation.gpus * slots):
        done, total = schedule.work()
        text += f" Expect roughly {max((total - done) / speed / 60, 1):,.0f} min."
    return text


def _trials(schedule: Schedule) -> Iterator[tuple[Search, Trial]]:
    for search, ledger in schedule.ledgers.items():
        yield from ((search, trial) for trial in ledger.trials())


def _trial_table(schedule: Schedule) -> pd.DataFrame:
    return pd.DataFrame(
        {"method": search.method, "fold": search.fold}
        | {"trial": t.number, "state": t.outcome.state, "inner_score": t.outcome.score}
        | t.config
        for search, t in _trials(schedule)
    )
