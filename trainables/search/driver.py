"""Run one study from start to end, or from wherever it stopped."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from trainables.files import write_json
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
            folder = open_folder(out, task, uses_gpu(request.gpus_per_trial), request.trials)
            task.budget = folder.budget
            share = plan_share(task.demand(), request.gpus_per_trial, request.wait)
            schedule = Schedule(task, folder, share.pack)
            identity = task.identity()
            changes = "".join(f", {name}={value}" for name, value in request.overrides.items())
            name = f"{task.space.name}{changes}, seed {task.seed}"
            name += " (synthetic)" * identity["synthetic"]
            params = {"space": task.space.name, "seed": task.seed, **identity["setting"]}
            tracker.begin(folder.id, name, params)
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
                run_id, status = tracker.finish(_trials(schedule), findings, out), ""
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            tracker.close(status)
    if run_id is None:
        console.print(
            f"MLflow at {uri} is missing part of this study, so there is no report. "
            f"Run the same command again to fill it in. {tracker.problem}"
        )
    return Finished(
        out, findings.summary, findings.tables | {"trials": trials}, run_id, tracker.page()
    )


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
