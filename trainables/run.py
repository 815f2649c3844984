"""Run a study from Python. This is the one place that joins a task, the engine and the report."""

import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from trainables.core.durations import in_seconds
from trainables.core.folder import default_path, holds_a_study
from trainables.core.model_files import Model
from trainables.core.names import check_names
from trainables.core.request import Request
from trainables.core.stamps import Stamp
from trainables.core.task import Ablation, Task
from trainables.core.terminal import print_results
from trainables.datasets.catalogue import find_dataset
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.models import load_model, predict
from trainables.search.pacing import Deadline
from trainables.search.workers import Workers
from trainables.tracking.passwords import without_password
from trainables.tracking.uris import database_file, resolve_uri

type Table = pd.DataFrame | str | Path


@dataclass(frozen=True)
class Results:
    scores: pd.DataFrame  # a row for each method
    tables: dict[str, pd.DataFrame]  # "trials", "predictions", and what else the task has
    summary: dict[str, Any]  # as in summary.json
    out: Path
    run_id: str | None  # in MLflow; None if it was out of reach at the end
    methods: Sequence[str] = ()  # as they were asked for, so that the model may import the user's

    @property
    def predictions(self) -> pd.DataFrame:
        return self.tables["predictions"]

    @cached_property
    def _model(self) -> Model:
        return load_model(self.out, self.methods)

    def predict(self, rows: Table, support: Table | None = None) -> pd.DataFrame:
        """Predict new rows with the exported model, under their own index."""
        return predict(self._model, rows, support)


def run_study(
    dataset: Table, *, quiet: bool = False, started: float | None = None, **options: Any
) -> Results:
    """Run or resume a study. `options` are the fields of `Request`; bad input raises StudyError.

    The option `time` counts from this call, or from when `time.monotonic` read `started`.
    """
    started = started or time.monotonic()
    request = _request(dataset, options)
    published = find_dataset(request).published_groups
    console = Console(quiet=quiet, markup=False, highlight=False, emoji=False, soft_wrap=True)
    uri = resolve_uri(request.tracking_uri)
    with Workers(request) as workers:
        task = prepare(request, workers.use_gpu)
        for line in task.notes:
            console.print(line)
        ablations = asked_ablations(task, request.ablate)
        out = Path(request.out or default_path(task.identity())).absolute()
        if not holds_a_study(out):
            workers.start()  # which may refuse the request, before anything is written
        # MLflow takes seconds to import, which a mistake in the request should not wait for.
        from analysis.answer import answer
        from trainables.search.driver import drive
        from trainables.tracking.overview import present

        deadline = _deadline(request, started, 1 + len(ablations))
        finished = drive(task, request, out, uri, console, workers, deadline)
        runs = [finished.run_id]
        for number, ablation in enumerate(ablations):
            name = f"{ablation.name}={ablation.value}"
            console.print(f"\nAblation: {name}")
            variant = replace(
                request, overrides={**request.overrides, ablation.name: ablation.value}
            )
            if deadline:  # a variant never gets more trials than the study that it is set beside
                variant = replace(variant, trials=finished.summary.budget.trials)
                deadline = _deadline(request, started, len(ablations) - number)
            try:
                task = prepare(variant, workers.use_gpu)
            except StudyError as error:  # such as a modality that never varies within a user
                console.print(f"Left out, because {error}")
                continue
            folder = out / "ablations" / name
            runs.append(drive(task, variant, folder, uri, console, workers, deadline).run_id)

    sentences = answer(finished.summary, finished.tables)
    print_results(console, finished.summary, sentences, published)
    page = ""
    if all(runs):
        report = _report(uri, out, [run for run in runs if run])
        page = present(uri, str(finished.run_id), finished.summary, sentences, report)
        console.print(f"Report: {report}")
    console.print(f"Model:  {out / 'model'}")
    console.print(f"Trials: {_how_to_browse(without_password(uri, uri), page)}")
    summary = finished.summary.stored()
    scores = pd.DataFrame.from_dict(summary["methods"], orient="index")
    tables = _under_their_indexes(finished.tables, request)
    return Results(scores, tables, summary, out, finished.run_id, request.methods)


def _deadline(request: Request, started: float, studies: int) -> Deadline | None:
    """The next of so many `studies` gets an even share of the time that is left."""
    if request.time is None:
        return None
    seconds, now = in_seconds(request.time), time.monotonic()
    return Deadline(seconds, started, now + (started + seconds - now) / studies)


def _report(uri: str, out: Path, runs: list[str]) -> Path:
    page = out / "report.html"
    summaries = [out / "summary.json", *out.glob("ablations/*/summary.json")]
    stamp = Stamp(out / "arrays" / "report.stamp", runs, [*sorted(summaries), page, out / "report"])
    if not stamp.holds():
        from analysis.page import write_report

        write_report(uri, out, runs)
        stamp.write()
    return page


def _request(dataset: Table, options: dict[str, Any]) -> Request:
    for name in ("test", "unlabelled"):
        if isinstance(options.get(name), pd.DataFrame):
            options = options | {name: f"{name}-dataframe", f"{name}_frame": options[name]}
    if not isinstance(dataset, pd.DataFrame):
        return Request(str(dataset), **options)
    return Request("dataframe", frame=dataset, **options)


def _under_their_indexes(
    tables: dict[str, pd.DataFrame], request: Request
) -> dict[str, pd.DataFrame]:
    """Give predictions the index of the DataFrame whose rows they are."""
    frames = {"predictions": request.frame, "test_predictions": request.test_frame}
    if request.test and "test_predictions" not in tables:
        # A text study predicts its test set alone.
        frames = {"predictions": request.test_frame}
    return tables | {
        name: tables[name].set_axis(frame.index[tables[name]["row"]])
        for name, frame in frames.items()
        if frame is not None
    }


def asked_ablations(task: Task[Any], asked: Sequence[str]) -> list[Ablation]:
    if not asked:
        return []
    groups = task.ablations()
    if not groups:
        raise StudyError("--ablate is for per-user studies")
    check_names(asked, ["all", *groups], "ablation")
    wanted = [group for group in groups if group in asked or "all" in asked]
    return [ablation for group in wanted for ablation in groups[group]]


def _how_to_browse(uri: str, page: str) -> str:
    if uri.startswith("http"):
        return uri.rstrip("/") + page
    # An old mlruns/ would be MLflow's default, which it then refuses.
    default = database_file(uri) == Path("mlflow.db").absolute() and not Path("mlruns").exists()
    store = "" if default else f" --backend-store-uri {shlex.quote(uri)}"
    return (
        f"MLFLOW_DISABLE_TELEMETRY=true mlflow ui{store}\n  then open http://127.0.0.1:5000{page}"
    )
