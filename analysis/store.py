"""Read studies from MLflow, be it SQLite or a server."""

import json
import logging
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from trainables.errors import StudyError
from trainables.passwords import without_password

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

FORMAT = 1  # of a study's runs, tags and artifacts
PAGE = 5000
SQLITE = "sqlite:///"
ARTIFACTS = "mlartifacts"  # beside an SQLite store
MEND = "Run that study's command again to restore them."
INFLATED = (
    "Every score of this study is inflated: with support=balanced, a held-out user's labels choose "
    "which of their rows are scored. Use support=first for a score that holds on new users."
)


def is_inflated(settings: Mapping[str, Any]) -> bool:
    """Whether a study's settings let labels choose the held-out support."""
    return settings.get("support") == "balanced"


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
    if of_another_version(uri):
        raise StudyError(
            f"{without_password(uri, uri)} was made by another version of MLflow, and is left "
            f"untouched: MLflow {version('mlflow')} would change it so that an older one could no "
            "longer open it. Name another store, as with --tracking-uri sqlite:///studies.db. Or "
            "back this one up, and run mlflow db upgrade on it."
        )
    return MlflowClient(uri, registry_uri=uri)


def of_another_version(uri: str) -> bool:
    """Whether `uri` is a database that has tables, but not this MLflow's. It only reads."""
    import sqlalchemy
    from mlflow.store.db import utils
    from mlflow.store.db.db_types import DATABASE_ENGINES

    database = database_file(uri)
    if uri.partition(":")[0].partition("+")[0] not in DATABASE_ENGINES:
        return False
    if database and not database.exists():
        return False
    engine = sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool)
    if not utils._has_mlflow_tables(engine):
        return False
    is_current = utils._get_schema_version(engine) == utils._get_latest_schema_revision()
    return not (is_current and utils._all_tables_exist(engine))


def cause(error: Exception, uri: str) -> str:
    """What went wrong with the store at `uri`, in one line that is safe to show."""
    message = without_password(" ".join(str(error).split()), uri)
    return f"{type(error).__name__}: {message[:500]}"


@contextmanager
def using_store(uri: str) -> Iterator[None]:
    """Turn the store's errors, which may quote its password, into short ones that do not."""
    try:
        yield
    except StudyError:
        raise
    except Exception as error:
        shown = without_password(uri, uri)
        raise StudyError(f"cannot use MLflow at {shown}. {cause(error, uri)}") from None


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
    uri: str = field(repr=False)  # it may hold a password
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
    def inflated(self) -> bool:
        return is_inflated(self.summary["settings"])

    @property
    def title(self) -> str:
        changes = "".join(f", {name}={value}" for name, value in self.summary["set"].items())
        title = (
            f"{self.dataset}, {self.summary['space']} space{changes}, seed {self.summary['seed']}"
        )
        return f"{title} (inflated)" if self.inflated else title

    @cached_property
    def trials(self) -> pd.DataFrame:
        """A row for each trial. `config` holds its hyperparameters, as text."""
        experiment, study = self.run.info.experiment_id, self.run.data.tags["study"]
        with using_store(self.uri):
            runs = list(every_run(self.client, [experiment], study=study, kind="trial"))
        # An extension that has not concluded may have added others.
        runs = [
            run for run in runs if int(run.data.tags["trial"]) < self.summary["budget"]["trials"]
        ]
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


def load_studies(uri: str, runs: Sequence[str] = (), dataset: str | None = None) -> list[Study]:
    """The concluded studies of a store, oldest first, or just those whose parents are `runs`."""
    if (database := database_file(uri)) and not database.exists():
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


def _experiments(client: "MlflowClient") -> Iterator[tuple[str, str]]:
    token = None
    while True:
        page = client.search_experiments(page_token=token)
        yield from ((experiment.experiment_id, experiment.name) for experiment in page)
        if not (token := page.token):
            return


def _load(uri: str, client: "MlflowClient", run: "Run") -> Study | None:
    """None if its artifacts are gone."""
    run_id, tags = run.info.run_id, run.data.tags
    if "concluded" not in tags:
        raise StudyError(f"run {run_id} is not a finished study")
    if int(tags["format"]) > FORMAT:
        raise StudyError(f"run {run_id} has format {tags['format']}, from a later release: upgrade")
    with tempfile.TemporaryDirectory() as scratch:
        # A run records an absolute path, which is wrong once its project has been moved or copied.
        database = database_file(uri)
        if database and (beside := database.with_name(ARTIFACTS) / run_id / "artifacts").is_dir():
            paths = list(beside.glob("*.json"))
        else:
            names = [item.path for item in client.list_artifacts(run_id)]
            names = [name for name in names if name.endswith(".json")]
            paths = [Path(client.download_artifacts(run_id, name, scratch)) for name in names]
        files = {path.stem: json.loads(path.read_bytes()) for path in paths}
    if "summary" not in files:
        return None
    summary = files.pop("summary")
    tables = {name: pd.DataFrame(**table) for name, table in files.items()}
    return Study(uri, client, run, summary, tables)
