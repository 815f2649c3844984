"""Run a study from Python. The command line is a thin layer over `run_study`."""

import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from analysis.page import write_report
from analysis.store import database_file, resolve_uri
from trainables.ablations import variants
from trainables.closing import print_closing
from trainables.passwords import without_password
from trainables.request import Request
from trainables.search.cluster import connected
from trainables.search.folder import default_path
from trainables.search.task import Task
from trainables.sentiment import setup as sentiment


@dataclass(frozen=True)
class Results:
    scores: pd.DataFrame  # a row for each method
    tables: dict[str, pd.DataFrame]  # "trials", "predictions", and what else the task has
    summary: dict[str, Any]  # as in summary.json
    out: Path
    run_id: str | None  # in MLflow; None if it was out of reach at the end


def run_study(dataset: str, *, quiet: bool = False, **options: Any) -> Results:
    """Run or resume a study. `options` are the fields of `Request`; bad input raises StudyError."""
    request = Request(str(dataset), **options)
    console = Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
    uri = resolve_uri(request.tracking_uri)
    with ExitStack() as stack:
        # Ray takes seconds to start, which a mistake in the request should not wait for.
        start_ray = cache(lambda: stack.enter_context(connected(request.address)))

        def has_gpu() -> bool:
            start_ray()
            from trainables.search.resources import check_request, uses_gpu

            check_request(request.gpus_per_trial, request.wait)
            return uses_gpu(request.gpus_per_trial)

        task = _prepare(request, has_gpu)
        for line in task.describe():
            console.print(line)
        ablations, out = variants(task, request), Path(request.out or default_path(task)).absolute()
        start_ray()
        from trainables.search.driver import drive

        finished = drive(task, request, out, uri, console)
        runs = [finished.run_id]
        for name, variant in ablations:
            console.print(f"\nAblation: {name}")
            task = _prepare(variant, has_gpu)
            runs.append(drive(task, variant, out / "ablations" / name, uri, console).run_id)
    print_closing(console, finished.summary)
    if all(runs):
        console.print(f"Report: {write_report(uri, out, [run for run in runs if run])}")
    console.print(f"Model:  {out / 'model'}")
    console.print(f"Trials: {_how_to_browse(without_password(uri, uri), finished.page)}")
    scores = pd.DataFrame.from_dict(finished.summary["methods"], orient="index")
    return Results(scores, finished.tables, finished.summary, out, finished.run_id)


def _prepare(request: Request, has_gpu: Callable[[], bool]) -> Task:
    if request.is_text:
        from trainables.intimacy.setup import prepare  # transformers takes seconds to import

        return prepare(request, has_gpu)
    return sentiment.prepare(request)


def _how_to_browse(uri: str, page: str) -> str:
    if uri.startswith("http"):
        return uri.rstrip("/") + page
    default = database_file(uri) == Path("mlflow.db").absolute()
    store = "" if default else f" --backend-store-uri {shlex.quote(uri)}"
    return (
        f"MLFLOW_DISABLE_TELEMETRY=true mlflow ui{store}\n  then open http://127.0.0.1:5000{page}"
    )
