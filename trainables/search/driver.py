"""Run one study from start to end, or from wherever it stopped."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from trainables.core.durations import in_words
from trainables.core.folder import Folder, create_folder, holds_a_study, locked, open_folder
from trainables.core.model_files import Description, read_description
from trainables.core.names import counted
from trainables.core.request import Request
from trainables.core.summary import Summary
from trainables.core.task import Task
from trainables.core.trials import Search, Trial
from trainables.errors import StudyError
from trainables.search.allocation import Allocation
from trainables.search.conclusion import conclude
from trainables.search.pacing import Deadline, Pacer
from trainables.search.progress import display
from trainables.search.schedule import Schedule
from trainables.search.workers import Workers
from trainables.tracking.passwords import without_password
from trainables.tracking.tracker import Tracker

HOPELESS = 2  # times --time, at which a forecast is no longer worth putting to the test


@dataclass(frozen=True)
class Finished:
    out: Path
    summary: Summary
    tables: dict[str, pd.DataFrame]
    run_id: str | None  # None if MLflow was out of reach at the end


def drive(
    task: Task[Any],
    request: Request,
    out: Path,
    uri: str,
    console: Console,
    workers: Workers,
    deadline: Deadline | None = None,
) -> Finished:
    with locked(out, task.identity()), Tracker(uri, task.dataset) as tracker:
        folder = _open(task, request, out, tracker, workers, deadline)
        may_send_rows = request.upload_rows or tracker.is_local()
        schedule = _tracked_schedule(task, folder, tracker)
        has_more_time = deadline is not None and deadline.seconds > folder.seconds
        if not schedule.finished or (has_more_time and not _is_at_limit(task, request)):
            _train(task, request, schedule, console, workers, deadline)
        with console.status("Scoring, and saving the model") as status:
            findings = conclude(task, schedule)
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


def _open(
    task: Task[Any],
    request: Request,
    out: Path,
    tracker: Tracker,
    workers: Workers,
    deadline: Deadline | None,
) -> Folder:
    """Under a deadline, the trials that were asked for are a limit, and no budget yet."""
    trials = request.trials or task.trials_asked()
    if holds_a_study(out):
        folder = open_folder(out, None if deadline else trials)
    else:
        budget = task.default_budget(workers.use_gpu())
        folder = create_folder(
            out, task.identity(), replace(budget, trials=trials or budget.trials)
        )
    if tracker.follows_another(folder):
        folder = folder.with_new_id()
    task.budget = folder.budget
    return folder


def _tracked_schedule(task: Task[Any], folder: Folder, tracker: Tracker) -> Schedule:
    schedule = Schedule(task, folder)
    settings = task.identity().settings.that_shape_results()
    params = {"space": task.space.name, "seed": task.seed, **settings}
    tracker.begin(folder, _run_name(task), params, task.inflated)
    tracker.log_trials(_trials(schedule))
    schedule.on_trial = lambda search, trial: tracker.log_trials([(search, trial)])
    return schedule


def _train(
    task: Task[Any],
    request: Request,
    schedule: Schedule,
    console: Console,
    workers: Workers,
    deadline: Deadline | None,
) -> None:
    """Run whatever trials and refits the folder lacks, or that the deadline leaves time for."""
    allocation = workers.allocate(task.worker_needs(), schedule.jobs_at_once())
    schedule.pack = allocation.pack
    if deadline:
        most = request.trials or task.trials_asked()
        pacer = Pacer(task, schedule, deadline, most, lambda: workers.slots(allocation))
        schedule.go_by_rounds(pacer.next_round)
    done, total = schedule.work()
    speed = task.speed(allocation.gpus * workers.slots(allocation))
    forecast = (total - done) / speed if speed else None
    if deadline and forecast and forecast > HOPELESS * deadline.seconds:
        raise StudyError(
            f"one trial of each method would take roughly {in_words(forecast)}, which is far over "
            "--time. Give it more, or name a quicker method in --method."
        )
    console.print(_announcement(schedule, allocation, forecast, deadline))

    with display(console, schedule, deadline, is_forecast=bool(forecast)) as refresh:

        def on_turn(staffed: bool) -> None:
            refresh(staffed)
            if deadline and deadline.is_long_past and not schedule.finished:
                raise StudyError(
                    "--time ran out before there was a model for every fold. What is finished is "
                    "kept: run it again, with more time, to resume."
                )

        workers.run(task, schedule, allocation, on_turn)
    if deadline and not _is_at_limit(task, request):  # so the time was spent
        schedule.folder = schedule.folder.with_seconds(deadline.seconds)


def _is_at_limit(task: Task[Any], request: Request) -> bool:
    limit = request.trials or task.trials_asked()
    return limit is not None and task.budget.trials >= limit


def _run_name(task: Task[Any]) -> str:
    changes = "".join(f", {name}={value}" for name, value in task.space.overrides.items())
    name = f"{task.space.name}{changes}, seed {task.seed}"
    if task.synthetic:
        name += " (synthetic)"
    if task.inflated:
        name += " (inflated)"
    return name


def _announcement(
    schedule: Schedule, allocation: Allocation, forecast: float | None, deadline: Deadline | None
) -> str:
    counts = schedule.counts()
    trials = "trials" if deadline else f"{counts.trials:,} trials"
    text = (
        f"{'Resuming' if counts.trials_done else 'Starting'} {schedule.folder.path}: {trials} in "
        f"{counted(counts.searches, 'search', 'searches')}, in packs of up to {allocation.pack} "
        f"on {allocation} each."
    )
    if deadline:
        return f"{text} Expect it to end within {in_words(deadline.left())}."
    return f"{text} Expect roughly {in_words(forecast)}." if forecast else text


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
