"""Load an exported model, for the predict command, for Python, and for MLflow's pyfunc."""

import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

from trainables.core.model_files import TRUSTED_METHODS, Description, Model, read_description
from trainables.core.names import split_names


def load_model(folder: Path, methods: Collection[str] = ()) -> Model:
    """`methods` are the user's own, as module:Class, that the model may import."""
    if (folder / "model").is_dir():
        folder = folder / "model"
    # Each task's libraries take seconds to import.
    if read_description(folder, Description).task == "intimacy":
        from trainables.text.predictor import TextModel

        return TextModel(folder)
    from trainables.people.predictor import PerUserModel

    return PerUserModel(folder, [*methods, *split_names(os.environ.get(TRUSTED_METHODS, ""))])


def _load_pyfunc(path: str) -> Any:
    """MLflow calls this by name. Exported MLmodel files name this module, so it cannot move."""
    from trainables.tracking.serving import Pyfunc  # the predict command need not wait for MLflow

    return Pyfunc(load_model(Path(path)))
