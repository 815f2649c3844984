"""MLflow's SQLite file, created so that nobody meets it half made.

MLflow builds its tables in place, over a second or two and under no lock. Two processes that do so
at once, or one that is killed at it, leave a database that can never be opened.
"""

import os
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import sqlalchemy
from mlflow.exceptions import MlflowException
from mlflow.store.db.utils import _verify_schema

from analysis.store import SQLITE, connect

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
        _verify_schema(engine_for(database))
    except (MlflowException, sqlalchemy.exc.OperationalError):  # or locked by its builder
        return False
    return True
