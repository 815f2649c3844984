"""A stamp says that some outputs are as this code left them, so that a rerun need not redo them."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from trainables.core.files import replacing

PACKAGES = ("trainables", "analysis")


@dataclass(frozen=True)
class Stamp:
    file: Path
    inputs: object  # whose text says what else the outputs were made from
    paths: Sequence[Path]  # the files and folders, none of which may have been touched since

    def holds(self) -> bool:
        return self.file.is_file() and self.file.read_bytes() == self._digest()

    def write(self) -> None:
        with replacing(self.file) as partial:
            partial.write_bytes(self._digest())

    def _digest(self) -> bytes:
        files = [own for path in self.paths for own in (path, *path.rglob("*")) if own.is_file()]
        content = str([self.inputs, _code(), _sizes_and_times(files)])
        return hashlib.sha256(content.encode(errors="replace")).hexdigest().encode()


@cache
def _code() -> list[tuple[str, int, int]]:
    """Another release may score, or draw, in another way."""
    root = Path(__file__).parents[2]
    return _sizes_and_times(own for name in PACKAGES for own in (root / name).rglob("*.py"))


def _sizes_and_times(files: Iterable[Path]) -> list[tuple[str, int, int]]:
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]
