"""Writing files so that a crash leaves the old one or the new one, and reading their format."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import platformdirs
from pydantic import BaseModel

from trainables.errors import StudyError


def cache_folder() -> Path:
    return Path(
        os.environ.get("TRAINABLES_CACHE") or platformdirs.user_cache_dir("trainables")
    ).absolute()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write in place of `path`, which it becomes once it is whole and synced."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield partial
        _sync(partial)
        partial.replace(path)
        with suppress(OSError):  # Windows, and some network disks, cannot sync a folder
            _sync(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_json(path: Path, content: object) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    with replacing(path) as partial:
        partial.write_text(f"{text}\n", "utf-8")


def read_record[RecordT: BaseModel](path: Path, kind: type[RecordT], newest: int) -> RecordT:
    """Read the JSON object in `path`, unless a later release wrote it."""
    try:
        content = json.loads(path.read_bytes())
        version = int(content["format"])
        if version > newest:
            raise StudyError(
                f"{path} has format {version}; this release reads up to {newest}: upgrade"
            )
        return kind.model_validate(content)
    except (ValueError, TypeError, KeyError):
        raise StudyError(f"{path} is damaged, or was not written by this project") from None


def table_digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()[:16]
