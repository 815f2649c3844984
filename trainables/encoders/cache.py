"""Embeddings on disk, a chunk of texts to a file, so that an interruption loses one chunk."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from trainables.core.files import cache_folder, replacing
from trainables.encoders.embedding import States

FORMAT = 2
CHUNK = 1024  # texts


def chunks(count: int) -> list[slice]:
    return [slice(start, start + CHUNK) for start in range(0, max(count, 1), CHUNK)]


def cached(key: object, texts: Sequence[str], embed: Callable[[slice], States]) -> Iterator[States]:
    """Yield the states of each chunk, mapped from its files. `key` says how they are made.

    Workers on one machine wait for whichever of them began a chunk.
    """
    for chunk in chunks(len(texts)):
        stem = _stem(key, texts[chunk])
        stem.parent.mkdir(parents=True, exist_ok=True)
        if (states := _read(stem)) is None:
            with FileLock(stem.with_suffix(".lock")):
                states = _read(stem) or _written(stem, embed(chunk))
        yield states


def is_cached(key: object, texts: Sequence[str]) -> np.ndarray:
    """Say for each text whether this machine has its states."""
    found = [_read(_stem(key, texts[chunk])) is not None for chunk in chunks(len(texts))]
    return np.repeat(found, CHUNK)[: len(texts)]


def _stem(key: object, texts: Sequence[str]) -> Path:
    digest = hashlib.sha256(json.dumps([FORMAT, key, list(texts)]).encode()).hexdigest()
    return cache_folder() / "embeddings" / digest


def _files(stem: Path) -> list[Path]:
    return [stem.with_suffix(f".{part}.npy") for part in States._fields]


def _read(stem: Path) -> States | None:
    with suppress(FileNotFoundError, ValueError, EOFError):  # not there, or torn
        return States(*(np.load(path, mmap_mode="c") for path in _files(stem)))
    return None


def _written(stem: Path, states: States) -> States:
    for path, array in zip(_files(stem), states, strict=True):
        with replacing(path) as partial:
            np.save(partial, array)
    return _read(stem) or states
