"""Load an exported model, for the predict command, for Python, and for MLflow's pyfunc."""

import os
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.core.model_files import TRUSTED_METHODS, Description, Model, read_description
from trainables.core.names import split_names
from trainables.tables.reading import frame_as_table, read_chunks


def load_model(folder: str | Path, methods: Collection[str] = ()) -> Model:
    """`methods` are the user's own, as module:Class, that the model may import."""
    folder = Path(folder)
    if (folder / "model").is_dir():
        folder = folder / "model"
    # Each task's libraries take seconds to import.
    if read_description(folder, Description).task == "intimacy":
        from trainables.text.predictor import TextModel

        return TextModel(folder)
    from trainables.people.predictor import PerUserModel

    return PerUserModel(folder, [*methods, *split_names(os.environ.get(TRUSTED_METHODS, ""))])


def predict(
    model: Model,
    rows: pd.DataFrame | str | Path,
    support: pd.DataFrame | str | Path | None = None,
) -> pd.DataFrame:
    """Return the columns that the predict command does, under the index of `rows`."""
    support = Path(support) if isinstance(support, str) else support
    if isinstance(rows, pd.Series):  # one row
        rows = rows.to_frame().T
    if not isinstance(rows, pd.DataFrame):
        chunks = read_chunks(Path(rows), model.columns)
        return pd.concat(model.predict(chunks, Path(rows), support), ignore_index=True)
    source = Path("the input")
    table = frame_as_table(rows, model.columns, source)
    return pd.concat(model.predict(iter([table]), source, support)).set_axis(rows.index)


def _load_pyfunc(path: str) -> Any:
    """MLflow calls this by name. Exported MLmodel files name this module, so it cannot move."""
    from trainables.tracking.serving import Pyfunc  # the predict command need not wait for MLflow

    model = load_model(path)
    return Pyfunc(partial(predict, model), model.columns)
