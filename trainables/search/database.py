"""MLflow's SQLite file, created so that nobody meets it half made, and mended when it has moved.

MLflow builds its tables in place, over a second or two and under no lock. Two processes that do so
at once, or one that is killed at it, leave a database that can never be opened.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import sqlalchemy
from mlflow.store.tracking.dbmodels import models
from mlflow.tracking._tracking_service.utils import _artifact_repos_cache
from mlflow.utils.file_utils import local_file_uri_to_path

from analysis.store import ARTIFACTS, SQLITE, connect, of_another_version

QUIET = 20  # seconds without a write, after which nobody is still building the tables


@cache
def engine_for(database: Path) -> sqlalchemy.Engine:
    """It keeps no connection open, and waits for a lock as long as MLflow's own does."""
    uri = f"{SQLITE}{database}"
    return sqlalchemy.create_engine(
        uri, poolclass=sqlalchemy.NullPool, connect_args={"timeout": 20}
    )


def ensure_store(database: Path) -> None:
    if not database.exists():
        database.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".mlflow-", dir=database.parent) as scratch:
            whole = Path(scratch, database.name)
            connect(f"{SQLITE}{whole}")
            # A link replaces nothing. Where there are no links, MLflow builds in place.
            with suppress(OSError):
                os.link(whole, database)
    # `mlflow ui` may have got there first, and be at work.
    while _just_written(database) and not _is_current(database):
        time.sleep(0.2)


def _just_written(database: Path) -> bool:
    return database.exists() and abs(time.time() - database.stat().st_mtime) < QUIET


def _is_current(database: Path) -> bool:
    try:
        has_tables = sqlalchemy.inspect(engine_for(database)).has_table("runs")
        return has_tables and not of_another_version(f"{SQLITE}{database}")
    except sqlalchemy.exc.OperationalError:  # locked by its builder
        return False


def follow_move(database: Path) -> None:
    """Point a store whose folder was moved or copied at the artifacts beside it.

    MLflow records absolute paths. Left alone, a copy would write into the original's artifacts.
    """
    beside, experiments = database.with_name(ARTIFACTS), models.SqlExperiment.__table__
    columns = (
        experiments.c.artifact_location,
        models.SqlRun.__table__.c.artifact_uri,
        models.SqlLoggedModel.__table__.c.artifact_location,
    )
    with engine_for(database).connect() as connection:
        locations = set(connection.scalars(sqlalchemy.select(columns[0])))
    for location in locations:
        if not (location.startswith("file:") and location.endswith(f"/{ARTIFACTS}")):
            continue
        old = Path(local_file_uri_to_path(location))
        if old.resolve() == beside.resolve():
            continue
        if old.exists():
            if not old.with_name(database.name).exists():
                continue  # it belongs to no other store, so it was chosen on purpose
            shutil.copytree(old, beside, copy_function=_copy_if_absent, dirs_exist_ok=True)
        with engine_for(database).begin() as connection:
            for column in columns:
                moved = sqlalchemy.func.replace(column, location, beside.as_uri())
                connection.execute(column.table.update().values({column: moved}))
        _artifact_repos_cache.clear()  # where this process last saw each run's artifacts


def _copy_if_absent(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copy2(source, target)
