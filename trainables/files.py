"""Writing files so that a crash leaves the old one or the new one, and reading their format."""

import json
import os
from pathlib import Path
from typing import Any

import pooch

from trainables.errors import StudyError


def cache_folder() -> Path:
    return Path(os.environ.get("TRAINABLES_CACHE") or pooch.os_cache("trainables")).absolute()


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: object) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    write_atomically(path, f"{text}\n".encode())


def check_format(path: Path, newest: int) -> dict[str, Any]:
    """The JSON object in `path`, unless a later release wrote it."""
    try:
        content = dict(json.loads(path.read_bytes()))
        version = int(content["format"])
    except (ValueError, TypeError, KeyError):
        raise StudyError(f"{path} is damaged, or was not written by this project") from None
    if version > newest:
        raise StudyError(f"{path} has format {version}; this release reads up to {newest}: upgrade")
    return content
