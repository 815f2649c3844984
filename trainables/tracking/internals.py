"""All that touches MLflow's private modules and its tables. This is why its version is pinned."""

import importlib
import math
import sys
import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import pandas as pd
import sqlalchemy
from mlflow.entities import Metric
from mlflow.store.db import utils
from mlflow.store.db.db_types import DATABASE_ENGINES
from mlflow.store.tracking.dbmodels import models
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from mlflow.types.schema import AnyType, Schema
from mlflow.utils.file_utils import local_file_uri_to_path

from trainables.tracking.trial_runs import TrialRun
from trainables.tracking.uris import ARTIFACTS, SQLITE, database_file

DESCRIPTION = "mlflow.note.content"  # a run's tag, which the UI shows as Markdown
SHARED_VIEW = "mlflow.sharedViewState."  # before a key: an experiment's tag, with a view as JSON

RUNS = models.SqlRun.__table__
EXPERIMENTS = models.SqlExperiment.__table__
LOCATIONS = (
    EXPERIMENTS.c.artifact_location,
    RUNS.c.artifact_uri,
    models.SqlLoggedModel.__table__.c.artifact_location,
)

RunRow = Mapping[str, Any]
CsvParser = Callable[[IO[str] | str], pd.DataFrame]


@cache
def _engine(database: Path) -> sqlalchemy.Engine:
    """The engine keeps no connection open, and waits for a lock as long as MLflow's own does."""
    return sqlalchemy.create_engine(
        f"{SQLITE}{database}", poolclass=sqlalchemy.NullPool, connect_args={"timeout": 20}
    )


def is_of_another_version(uri: str) -> bool:
    """Say whether `uri` is a database that has tables, but not this MLflow's. It only reads."""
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


def has_current_tables(database: Path) -> bool:
    try:
        has_tables = sqlalchemy.inspect(_engine(database)).has_table(RUNS.name)
        return has_tables and not is_of_another_version(f"{SQLITE}{database}")
    except sqlalchemy.exc.OperationalError:  # locked by its builder
        return False


def artifact_folders(database: Path) -> dict[str, Path]:
    """Return the folders of our naming that experiments write to, under their recorded URIs."""
    with _engine(database).connect() as connection:
        locations = set(connection.scalars(sqlalchemy.select(EXPERIMENTS.c.artifact_location)))
    return {
        location: Path(local_file_uri_to_path(location))
        for location in locations
        if location.startswith("file:") and location.endswith(f"/{ARTIFACTS}")
    }


def relocate_artifacts(database: Path, old: str, new: str) -> None:
    with _engine(database).begin() as connection:
        for column in LOCATIONS:
            moved = sqlalchemy.func.replace(column, old, new)
            connection.execute(column.table.update().values({column: moved}))
    _artifact_repos_cache.clear()  # where this process last saw each run's artifacts


def stored_run(database: Path, run: str) -> RunRow | None:
    """Return the run's row, if this is the database that holds it."""
    if not database.is_file():
        return None
    with _engine(database).connect() as connection:
        row = connection.execute(sqlalchemy.select(RUNS).filter_by(run_uuid=run)).mappings().first()
    return dict(row) if row else None


def insert_runs(database: Path, parent: RunRow, runs: Sequence[TrialRun]) -> None:
    """Write all the runs in one transaction. What a trial does not say is as in `parent`'s row.

    MLflow's client takes three calls and four commits for each run, which is too slow for a GPU.
    """
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for run in runs:
        own = {"run_uuid": uuid.uuid4().hex}
        facts = {
            "name": run.tags["mlflow.runName"],
            "status": run.status,
            "artifact_uri": parent["artifact_uri"].replace(parent["run_uuid"], own["run_uuid"]),
            "start_time": run.start,
            "end_time": run.end,
        }
        rows[models.SqlRun].append({**parent, **own, **facts})
        rows[models.SqlTag] += [own | {"key": k, "value": v} for k, v in run.tags.items()]
        rows[models.SqlParam] += [own | {"key": p.key, "value": p.value} for p in run.params]
        points = [own | _point(metric) for metric in run.metrics]
        rows[models.SqlMetric] += points
        rows[models.SqlLatestMetric] += {point["key"]: point for point in points}.values()
    with _engine(database).begin() as connection:
        for model, values in rows.items():
            if values:
                connection.execute(model.__table__.insert(), values)


def _point(metric: Metric) -> dict[str, Any]:
    missing = math.isnan(metric.value)
    when = {"timestamp": metric.timestamp, "step": metric.step}
    return {"key": metric.key, "value": 0 if missing else metric.value, "is_nan": missing} | when


def replace_csv_parser(ours: CsvParser) -> None:
    """If this process is MLflow's scoring server, use `ours` for a model that names no types."""
    server = sys.modules.get("mlflow.pyfunc.scoring_server")
    if server and not isinstance(server.parse_csv_input, partial):
        vars(server)["parse_csv_input"] = partial(_parse_csv, server.parse_csv_input, ours)


def _parse_csv(
    usual: Callable[..., pd.DataFrame],
    ours: CsvParser,
    csv_input: IO[str] | str,
    schema: Schema | None = None,
) -> pd.DataFrame:
    if schema is None or all(isinstance(column.type, AnyType) for column in schema.inputs):
        return ours(csv_input)
    return usual(csv_input, schema)


def skip_signature_checks(loader: str) -> None:
    """Hand each input as it came to the models of this `loader`, which check it themselves."""
    pyfunc = importlib.import_module("mlflow.pyfunc")  # mlflow.pyfunc is only a lazy stand-in
    usual = pyfunc._validate_prediction_input
    if not isinstance(usual, partial):
        vars(pyfunc)["_validate_prediction_input"] = partial(_validate, usual, loader)


def _validate(
    usual: Callable[..., Any],
    loader: str,
    data: Any,
    params: Any,
    input_schema: Any,
    params_schema: Any,
    flavor: str | None = None,
) -> Any:
    return usual(data, params, None if flavor == loader else input_schema, params_schema, flavor)
