"""Load an exported model, for the predict command, for Python, and for MLflow's pyfunc."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd

from trainables.model_files import read_model
from trainables.reading import frame_chunks


class Model(Protocol):
    columns: list[str]  # that an input must have

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        """Predictions for the rows of `chunks`, in order. `source` names them in an error."""


def load_model(folder: Path) -> Model:
    description, arrays = read_model(folder / "model" if (folder / "model").is_dir() else folder)
    # Each task's libraries take seconds to import.
    if description["task"] == "intimacy":
        from trainables.intimacy.model import TextModel

        return TextModel(description, arrays)
    from trainables.sentiment.model import PerUserModel

    return PerUserModel(description, arrays)


class _Pyfunc:
    def __init__(self, model: Model) -> None:
        self._model = model

    def predict(self, model_input: Any, params: object = None) -> np.ndarray:
        source = Path("the input")
        chunks = frame_chunks(pd.DataFrame(model_input), self._model.columns, source)
        return np.concatenate(list(self._model.predict(chunks, source)))


def _load_pyfunc(path: str) -> _Pyfunc:
    """MLflow calls this by name. Exported MLmodel files name this module, so it cannot move."""
    return _Pyfunc(load_model(Path(path)))
