"""Load an exported model, for the predict command, for Python, and for MLflow's pyfunc."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from trainables.model_files import TRUSTED_METHODS, Model, read_model
from trainables.request import names


def load_model(folder: Path, methods: Collection[str] = ()) -> Model:
    """`methods` are the user's own, as module:Class, that the model may import."""
    description, arrays = read_model(folder / "model" if (folder / "model").is_dir() else folder)
    # Each task's libraries take seconds to import.
    if description["task"] == "intimacy":
        from trainables.intimacy.model import TextModel

        return TextModel(description, arrays)
    from trainables.sentiment.model import PerUserModel

    trusted = [*methods, *names(os.environ.get(TRUSTED_METHODS, ""))]
    return PerUserModel(description, arrays, trusted)


def _load_pyfunc(path: str) -> Any:
    """MLflow calls this by name. Exported MLmodel files name this module, so it cannot move."""
    from trainables.serving import Pyfunc  # the predict command need not wait for MLflow

    return Pyfunc(load_model(Path(path)))
