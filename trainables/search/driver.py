"""Run one study from start to end, or from wherever it stopped."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from analysis.store import is_inflated
from trainables.files import write_json
from trainables.model_files import holds_rows
from trainables.passwords import without_password
from trainables.request import Request
from trainables.search.folder import locked, open_folder
from trainables.search.progress import display
from trainables.search.resources import Share, check_request, live_nodes, plan_share, uses_gpu
from trainables.search.schedule import Schedule
from trainables.search.task import Findings, Search, Task, Trial
from trainables.search.tracking import Tracker
from trainables.search.tuning import run_jobs

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class Finished:
    out: Path
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]
    run_id: str | None  # None if MLflow was out of reach at the end
    page: str  # of the MLflow UI


def drive(task: Task, request: Request, out: Path, uri: str, console: Console) -> Finished:
    """Ray must be running."""
    check_request(request.gpus_per_trial, request.wait)
    with locked(out, task):
        tracker, status = Tracker(uri, task.dataset), "FAILED"
        try:
            folder = open_folder(
                out, task, uses_gpu(request.gpus_per_trial), _trials_asked(request)
            )
            if tracker.follows_another(folder):
                folder = folder.with_new_id()
            may_hold_rows = request.upload_rows or tracker.is_local()
            task.budget = folder.budget
            share = plan_share(task.demand(), request.gpus_per_trial, request.wait)
            schedule = Schedule(task, folder, share.pack)
            identity = task.identity()
            changes = "".join(f", {name}={value}" for name, value in request.overrides.items())
            name = f"{task.space.name}{changes}, seed {task.seed}"
            name += " (synthetic)" * identity["synthetic"]
            inflated = is_inflated(identity["setting"])
            name += " (inflated)" if inflated else ""
            params = {"space": task.space.name, "seed": task.seed, **identity["setting"]}
            tracker.begin(folder, name, params, inflated)
            tracker.log_trials(_trials(schedule))
            schedule.on_trial = lambda search, trial: tracker.log_trials([(search, trial)])
            if not schedule.finished:
                console.print(_announcement(task, schedule, share, out))
                with display(console, schedule) as refresh:
                    run_jobs(task, schedule, share, request.wait, refresh)
            with console.status("Scoring, and saving the model") as doing:
                findings = task.conclude(schedule.refits(), out / "model")
                trials = _trial_table(schedule)
                _complete_summary(findings, task, request, trials)
                write_json(out / "summary.json", findings.summary)
                doing.update("Waiting for MLflow to record the rest")
                with_model = may_hold_rows or not holds_rows(out / "model")
                run_id, status = tracker.finish(_trials(schedule), findings, out, with_model), ""
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            tracker.close(status)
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
    return Finished(
        out, findings.summary, findings.tables | {"trials": trials}, run_id, tracker.page()
    )


def _trials_asked(request: Request) -> int | None:
    """--trials, or else a text study's --set trials, which its task has checked."""
    overrides = {name.lower(): value for name, value in request.overrides.items()}
    if request.trials is None and request.is_text and "trials" in overrides:
        return int(float(overrides["trials"]))
    return request.trials


def _announcement(task: Task, schedule: Schedule, share: Share, out: Path) -> str:
    done, wanted, _, searches = schedule.counts()
    text = (
        f"{'Resuming' if done else 'Starting'} {out}: {wanted:,} trials in {searches} "
        f"search{'es' * (searches > 1)}, in packs of up to {share.pack} on {share} each."
    )
    if speed := task.speed(share.gpus * max(share.slots(live_nodes()), share.promised)):
        spent, total = schedule.work()
        text += f" Expect roughly {max((total - spent) / speed / 60, 1):,.0f} min."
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


def _complete_summary(
    findings: Findings, task: Task, request: Request, trials: pd.DataFrame
) -> None:
    for name, found in findings.summary["methods"].items():
        states = trials["state"][trials["method"] == name]
        found["trials"] = len(states)
        found |= {state: int((states == state).sum()) for state in ("failed", "pruned")}
    findings.summary = {
        "format": SUMMARY_FORMAT,
        "task": task.kind,
        "dataset": task.dataset,
        "space": task.space.name,
        "set": {name.lower(): str(value) for name, value in request.overrides.items()},
        "seed": task.seed,
        "budget": asdict(task.budget),
        **findings.summary,
    }
