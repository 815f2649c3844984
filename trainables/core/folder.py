"""The `--out` folder: which study it holds, and who may write to it."""

import glob
import shutil
import uuid
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from pydantic import BaseModel

from trainables.core.arrays import Arrays
from trainables.core.files import read_record, replacing, write_json
from trainables.core.identity import Identity
from trainables.core.trials import Budget
from trainables.errors import StudyError

FORMAT = 1
MANIFEST = "study.json"
STUDIES = Path("studies")
OUTPUTS: tuple[str, ...] = ("model", "report.html", "summary.json", "optuna.journal", "report")
OUTPUTS += ("predictions.csv", "test_predictions.csv")


class Manifest(BaseModel):
    format: int
    id: str
    identity: dict[str, Any]  # see Identity.stored
    budget: Budget
    seconds: float = 0  # the last --time that it used up


@dataclass(frozen=True)
class Folder:
    path: Path
    id: str
    budget: Budget
    seconds: float  # see Manifest

    def save(self, name: str, arrays: Arrays) -> None:
        with replacing(self.file(name)) as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    def load(self, name: str) -> Arrays:
        with np.load(self.file(name)) as stored:
            return dict(stored)

    def remove(self, name: str) -> None:
        """Delete a folder of arrays."""
        shutil.rmtree(self.file(name).with_suffix(""), ignore_errors=True)

    def is_whole(self, name: str) -> bool:
        """Say whether the arrays are there, and match their checksums."""
        try:
            with zipfile.ZipFile(self.file(name)) as stored:
                return stored.testzip() is None
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
            return False

    def has_twin(self, path: Path) -> bool:
        """Say whether `path` is another folder with this one's id, so that one is a copy."""
        with suppress(StudyError, OSError):
            return _read_manifest(path).id == self.id and not path.samefile(self.path)
        return False

    def with_new_id(self) -> "Folder":
        """Make it a study of its own from now on."""
        return self._with(id=uuid.uuid4().hex)

    def with_trials(self, trials: int) -> "Folder":
        return self._with(budget=replace(self.budget, trials=trials))

    def with_seconds(self, seconds: float) -> "Folder":
        return self._with(seconds=seconds)

    def _with(self, **changes: Any) -> "Folder":
        manifest = _read_manifest(self.path).model_copy(update=changes)
        write_json(self.path / MANIFEST, manifest.model_dump())
        return replace(self, **changes)

    def file(self, name: str) -> Path:
        return self.path / "arrays" / f"{name}.npz"


def default_path(identity: Identity) -> Path:
    """Give each different study its own folder, so that only the same command resumes.

    A stored study is known by its contents, since a new setting changes the digest in its name.
    """
    start = f"{identity.dataset}-{identity.space.name}-"
    own = STUDIES / f"{start}{identity.digest()[:6]}"
    if own.exists():
        return own
    for path in sorted(STUDIES.glob(f"{glob.escape(start)}{'[0-9a-f]' * 6}")):
        with suppress(StudyError, OSError):
            stored = _read_manifest(path).identity
            if not identity.changes_of_code(stored) and not identity.differences(stored):
                return path
    return own


@contextmanager
def locked(path: Path, identity: Identity) -> Iterator[None]:
    """Hold the folder for one driver, having checked that it is empty or holds this study."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise StudyError(f"another process is running the study in {path}") from None
    with lock:
        if holds_a_study(path):
            _refuse_another_study(path, identity)
        elif taken := [name for name in OUTPUTS if (path / name).exists()]:
            raise StudyError(f"{path} is no study, yet holds {taken[0]}: choose another --out")
        yield


def _refuse_another_study(path: Path, identity: Identity) -> None:
    stored = _read_manifest(path).identity
    changes = identity.changes_of_code(stored)
    if changes and stored["dataset"] == identity.dataset:
        raise StudyError(
            f"{path} holds a study that other code trained, so it cannot be resumed or extended: "
            f"{'; '.join(changes)}. It is left whole, and its model and its report still work. "
            "Choose another --out to run it afresh."
        )
    if differences := identity.differences(stored):
        raise StudyError(
            f"{path} holds a different study: {'; '.join(differences[:4])}. "
            "Repeat its command to resume it, or choose another --out."
        )


def holds_a_study(path: Path) -> bool:
    return (path / MANIFEST).exists()


def create_folder(path: Path, identity: Identity, budget: Budget) -> Folder:
    manifest = Manifest(
        format=FORMAT, id=uuid.uuid4().hex, identity=identity.stored(), budget=budget
    )
    write_json(path / MANIFEST, manifest.model_dump())
    return open_folder(path, None)


def open_folder(path: Path, trials: int | None) -> Folder:
    """Reopen the study, and raise its budget to `trials`."""
    manifest = _read_manifest(path)
    folder = Folder(path, manifest.id, manifest.budget, manifest.seconds)
    if trials and trials < folder.budget.trials:
        raise StudyError(
            f"{path} has a budget of {folder.budget.trials} trials; --trials can only extend it"
        )
    return folder.with_trials(trials) if trials else folder


def _read_manifest(path: Path) -> Manifest:
    return read_record(path / MANIFEST, Manifest, FORMAT)
