"""MLflow's SQLite file is created so that nobody meets it half made, and mended when it has moved.

MLflow builds its tables in place, over a second or two and under no lock. Two processes that do so
at once, or one that is killed at it, leave a database that can never be opened.
"""

import os
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from trainables.tracking.client import connect
from trainables.tracking.internals import artifact_folders, has_current_tables, relocate_artifacts
from trainables.tracking.uris import ARTIFACTS, SQLITE

QUIET = 20  # seconds without a write, after which nobody is still building the tables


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
    while _just_written(database) and not has_current_tables(database):
        time.sleep(0.2)


def _just_written(database: Path) -> bool:
    return database.exists() and abs(time.time() - database.stat().st_mtime) < QUIET


def follow_move(database: Path) -> None:
    """Point a store whose folder was moved or copied at the artifacts beside it.

    MLflow records absolute paths. Left alone, a copy would write into the original's artifacts.
    """
    beside = database.with_name(ARTIFACTS)
    for location, old in artifact_folders(database).items():
        if old.resolve() == beside.resolve():
            continue
        if old.exists():
            if not old.with_name(database.name).exists():
                continue  # it belongs to no other store, so it was chosen on purpose
            shutil.copytree(old, beside, copy_function=_copy_if_absent, dirs_exist_ok=True)
        relocate_artifacts(database, location, beside.as_uri())


def _copy_if_absent(source: str, target: str) -> None:
    if not Path(target).exists():
        shutil.copy2(source, target)
