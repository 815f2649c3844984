"""Read studies from MLflow, be it SQLite or a server."""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Run

from trainables.core.summary import MethodResult, PeopleSummary, Summary, TextSummary, read_summary
from trainables.errors import StudyError
from trainables.tracking.client import FORMAT, connect, every_run, using_store
from trainables.tracking.passwords import without_password
from trainables.tracking.uris import ARTIFACTS, database_file

MEND = "Run that study's command again to restore them."


@dataclass(eq=False)
class Study[SummaryT: Summary]:
    uri: str = field(repr=False)  # it may hold a password
    client: MlflowClient
    run: Run
    summary: SummaryT
    tables: dict[str, pd.DataFrame]

    @property
    def methods(self) -> dict[str, MethodResult]:
        return self.summary.methods

    @property
    def title(self) -> str:
        summary = self.summary
        changes = "".join(f", {name}={value}" for name, value in summary.changes.items())
        title = f"{summary.dataset_title}, {summary.space} space{changes}, seed {summary.seed}"
        return f"{title} (inflated)" if summary.is_inflated else title

    @cached_property
    def trials(self) -> pd.DataFrame:
        """Read a row for each trial. `config` holds the hyperparameters, as text."""
        experiment, study = self.run.info.experiment_id, self.run.data.tags["study"]
        with using_store(self.uri):
            runs = list(every_run(self.client, [experiment], study=study, kind="trial"))
        # An extension that has not concluded may have added others.
        runs = [run for run in runs if int(run.data.tags["trial"]) < self.summary.budget.trials]
        if not runs:
            raise StudyError(f"the trials of {self.title} are gone from MLflow. {MEND}")
        return pd.DataFrame(
            {name: run.data.tags[name] for name in ("method", "fold", "state")}
            | {"trial": int(run.data.tags["trial"]), "run": run.info.run_id}
            | {"score": run.data.metrics.get("inner_score"), "config": run.data.params}
            for run in runs
        ).sort_values(["method", "fold", "trial"])

    def curve(self, run: str) -> pd.Series:
        with using_store(self.uri):
            points = self.client.get_metric_history(run, "inner_curve")
        return pd.Series({point.step: point.value for point in points}, dtype=float).sort_index()


PeopleStudy = Study[PeopleSummary]
TextStudy = Study[TextSummary]


def load_studies(
    uri: str, runs: Sequence[str] = (), dataset: str | None = None
) -> list[Study[Any]]:
    """Read a store's concluded studies, oldest first, or just those whose parents are `runs`."""
    database = database_file(uri)
    if database and not database.exists():
        raise StudyError(f"there is no MLflow store at {database}")
    with using_store(uri):
        client = connect(uri)
        if runs:
            parents = [client.get_run(run) for run in runs]
        else:
            experiments = [e for e, name in _experiments(client) if dataset in (None, name)]
            parents = list(every_run(client, experiments, concluded="true")) if experiments else []
        if not parents:
            of = f" of {dataset}" if dataset else ""
            raise StudyError(f"{without_password(uri, uri)} holds no finished study{of}")
        parents.sort(key=lambda run: run.info.start_time)
        studies = {run.info.run_id: _load(uri, client, run) for run in parents}
    if lost := [run for run, study in studies.items() if study is None]:
        problem = f"the artifacts of run {', '.join(lost)} are gone. {MEND}"
        if runs or len(lost) == len(studies):
            raise StudyError(problem)
        print(f"Left out, because {problem}", file=sys.stderr)
    return [study for study in studies.values() if study]


def _experiments(client: MlflowClient) -> Iterator[tuple[str, str]]:
    token = None
    while True:
        page = client.search_experiments(page_token=token)
        yield from ((experiment.experiment_id, experiment.name) for experiment in page)
        token = page.token
        if not token:
            return


def _load(uri: str, client: MlflowClient, run: Run) -> Study[Any] | None:
    """Return None if the study's artifacts are gone."""
    run_id, tags = run.info.run_id, run.data.tags
    if "concluded" not in tags:
        raise StudyError(f"run {run_id} is not a finished study")
    if int(tags["format"]) > FORMAT:
        raise StudyError(f"run {run_id} has format {tags['format']}, from a later release: upgrade")
    with tempfile.TemporaryDirectory() as scratch:
        paths = _json_artifacts(uri, client, run_id, scratch)
        files = {path.stem: json.loads(path.read_bytes()) for path in paths}
    if "summary" not in files:
        return None
    summary = read_summary(files.pop("summary"))
    tables = {name: pd.DataFrame(**table) for name, table in files.items()}
    return Study(uri, client, run, summary, tables)


def _json_artifacts(uri: str, client: MlflowClient, run: str, scratch: str) -> list[Path]:
    # A run records an absolute path, which is wrong once its project has been moved or copied.
    if database := database_file(uri):
        beside = database.with_name(ARTIFACTS) / run / "artifacts"
        if beside.is_dir():
            return list(beside.glob("*.json"))
    names = [item.path for item in client.list_artifacts(run) if item.path.endswith(".json")]
    return [Path(client.download_artifacts(run, name, scratch)) for name in names]
