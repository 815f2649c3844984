"""The `--out` folder: which study it holds, and who may write to it."""

import hashlib
import json
import uuid
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from trainables.errors import StudyError
from trainables.files import check_format, replacing, write_json
from trainables.search.task import Arrays, Budget, Task

FORMAT = 1


def identity_of(task: Task) -> dict[str, Any]:
    """What must be the same for two runs to be one study, as JSON would give it back."""
    space = {
        method: {name: asdict(parameter) for name, parameter in parameters.items()}
        for method, parameters in task.space.methods.items()
    }
    identity = {"dataset": task.dataset, "seed": task.seed, "method": space, **task.identity()}
    return dict(json.loads(json.dumps(identity)))


def default_path(task: Task) -> Path:
    """A folder for each different study, so that only the same command resumes."""
    digest = hashlib.sha256(json.dumps(identity_of(task), sort_keys=True).encode()).hexdigest()
    return Path("studies", f"{task.dataset}-{task.space.name}-{digest[:6]}")


@dataclass(frozen=True)
class Folder:
    path: Path
    id: str
    budget: Budget

    def save(self, name: str, arrays: Arrays) -> None:
        with replacing(self.file(name)) as partial:
            np.savez(partial, allow_pickle=False, **arrays)

    def load(self, name: str) -> Arrays:
        with np.load(self.file(name)) as stored:
            return dict(stored)

    def is_whole(self, name: str) -> bool:
        """Whether the arrays are there, and match their checksums."""
        try:
            with zipfile.ZipFile(self.file(name)) as stored:
                return stored.testzip() is None
        except (FileNotFoundError, zipfile.BadZipFile, EOFError, ValueError, NotImplementedError):
            return False

    def has_twin(self, path: Path) -> bool:
        """Whether `path` is another folder with this one's id, so that one is a copy."""
        with suppress(StudyError, OSError):
            return _manifest(path).get("id") == self.id and not path.samefile(self.path)
        return False

    def with_new_id(self) -> "Folder":
        """From now on it is a study of its own."""
        renamed = replace(self, id=uuid.uuid4().hex)
        write_json(self.path / "study.json", _manifest(self.path) | {"id": renamed.id})
        return renamed

    def file(self, name: str) -> Path:
        return self.path / "arrays" / f"{name}.npz"


@contextmanager
def locked(path: Path, task: Task) -> Iterator[None]:
    """Hold the folder for one driver, having checked that it is empty or holds this study."""
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / ".lock").acquire(blocking=False)
    except Timeout:
        raise StudyError(f"another process is running the study in {path}") from None
    with lock:
        if stored := _manifest(path):
            if why := task.outdated(stored["identity"]):
                raise StudyError(
                    f"{path} holds a study from an earlier release, which cannot be resumed or "
                    f"extended: {why}. It is left whole, and its model and its report still work. "
                    "Choose another --out to run it afresh."
                )
            if changes := list(_differences(stored["identity"], identity_of(task))):
                raise StudyError(
                    f"{path} holds a different study: {'; '.join(changes[:4])}. "
                    "Repeat its command to resume it, or choose another --out."
                )
        elif taken := [
            n
            for n in ("model", "report.html", "summary.json", "optuna.journal", "report")
            if (path / n).exists()
        ]:
            raise StudyError(f"{path} is no study, yet holds {taken[0]}: choose another --out")
        yield


def open_folder(path: Path, task: Task, gpu: bool, trials: int | None) -> Folder:
    """Create the study or reopen it, and raise its budget to `trials`."""
    if manifest := _manifest(path):
        budget = Budget(**manifest["budget"])
        if trials and trials < budget.trials:
            raise StudyError(
                f"{path} has a budget of {budget.trials} trials; --trials can only extend it"
            )
    else:
        manifest = {"format": FORMAT, "id": uuid.uuid4().hex, "identity": identity_of(task)}
        budget = task.default_budget(gpu)
    budget = replace(budget, trials=trials or budget.trials)
    write_json(path / "study.json", manifest | {"budget": asdict(budget)})
    return Folder(path, manifest["id"], budget)


def _manifest(path: Path) -> dict[str, Any]:
    file = path / "study.json"
    return check_format(file, FORMAT) if file.exists() else {}


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], at: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        was, now, name = old.get(key), new.get(key), f"{at} {key}".strip()
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, name)
        elif isinstance(was, dict) or isinstance(now, dict):
            yield f"{name} was {'added' if was is None else 'removed'}"
        elif was != now:
            yield f"{name} was {was}, and is now {now}"
