"""Read studies from MLflow, be it SQLite or a server."""

import json
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trainables.errors import StudyError

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

FORMAT = 1  # of a study's runs, tags and artifacts
PAGE = 5000
SQLITE = "sqlite:///"


def resolve_uri(uri: str | None) -> str:
    """With SQLite's path made absolute."""
    uri = uri or os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    return f"{SQLITE}{database}" if (database := database_file(uri)) else uri


def database_file(uri: str) -> Path | None:
    return Path(uri.removeprefix(SQLITE)).absolute() if uri.startswith(SQLITE) else None


def connect(uri: str) -> "MlflowClient":
    from mlflow import MlflowClient  # seconds to import

    for noisy in ("mlflow", "alembic", "urllib3"):
        logging.getLogger(noisy).setLevel(logging.ERROR)
    return MlflowClient(uri, registry_uri=uri)


def every_run(client: "MlflowClient", experiments: Sequence[str], **tags: str) -> Iterator["Run"]:
    """Every page of them. Only our own ids and words go in a filter, never a user's names."""
    query, token = " and ".join(f"tags.{k} = '{v}'" for k, v in tags.items()), None
    while True:
        page = client.search_runs(list(experiments), query, max_results=PAGE, page_token=token)
        yield from page
        if not (token := page.token):
            return


@dataclass(eq=False)
class Study:
    client: "MlflowClient"
    run: "Run"
    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame]

    @property
    def methods(self) -> dict[str, dict[str, Any]]:
        return dict(self.summary["methods"])

    @property
    def dataset(self) -> str:
        return str(self.summary["dataset"] + " (synthetic data)" * self.summary["synthetic"])

    @property
    def title(self) -> str:
        changes = "".join(f", {name}={value}" for name, value in self.summary["set"].items())
        return (
            f"{self.dataset}, {self.summary['space']} space{changes}, seed {self.summary['seed']}"
        )

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial. `config` holds its hyperparameters, as text."""
        runs = every_run(
            self.client,
            [self.run.info.experiment_id],
            study=self.run.data.tags["study"],
            kind="trial",
        )
        return pd.DataFrame(
            {name: run.data.tags[name] for name in ("method", "fold", "state")}
            | {"trial": int(run.data.tags["trial"]), "run": run.info.run_id}
            | {"score": run.data.metrics.get("inner_score"), "config": run.data.params}
            for run in runs
        ).sort_values(["method", "fold", "trial"])

    def curve(self, run: str) -> pd.Series:
        points = self.client.get_metric_history(run, "inner_curve")
        return pd.Series({point.step: point.value for point in points}, dtype=float).sort_index()


def load_studies(uri: str, runs: Sequence[str] = (), dataset: str | None = None) -> list[Study]:
    """The concluded studies of a store, oldest first, or just those whose parents are `runs`."""
    from mlflow.exceptions import MlflowException

    if (database := database_file(uri)) and not database.exists():
        raise StudyError(f"there is no MLflow store at {database}")
    try:
        client = connect(uri)
        if runs:
            parents = [client.get_run(run) for run in runs]
        else:
            experiments = [e for e, name in _experiments(client) if dataset in (None, name)]
            parents = list(every_run(client, experiments, concluded="true")) if experiments else []
        if not parents:
            raise StudyError(f"{uri} holds no finished study" + f" of {dataset}" * bool(dataset))
        return [_load(client, run) for run in sorted(parents, key=lambda run: run.info.start_time)]
    except MlflowException as error:
        raise StudyError(f"cannot read MLflow at {uri}: {error.message[:300]}") from None


def _experiments(client: "MlflowClient") -> Iterator[tuple[str, str]]:
    token = None
    while True:
        page = client.search_experiments(page_token=token)
        yield from ((experiment.experiment_id, experiment.name) for experiment in page)
        if not (token := page.token):
            return


def _load(client: "MlflowClient", run: "Run") -> Study:
    run_id, tags = run.info.run_id, run.data.tags
    if "concluded" not in tags:
        raise StudyError(f"run {run_id} is not a finished study")
    if int(tags["format"]) > FORMAT:
        raise StudyError(f"run {run_id} has format {tags['format']}, from a later release: upgrade")
    with tempfile.TemporaryDirectory() as scratch:
        files = {
            Path(item.path).stem: json.loads(
                Path(client.download_artifacts(run_id, item.path, scratch)).read_bytes()
            )
            for item in client.list_artifacts(run_id)
            if item.path.endswith(".json")
        }
    if "summary" not in files:
        raise StudyError(
            f"run {run_id} has lost its artifacts, which were at {run.info.artifact_uri}"
        )
    summary = files.pop("summary")
    return Study(
        client, run, summary, {name: pd.DataFrame(**table) for name, table in files.items()}
    )
