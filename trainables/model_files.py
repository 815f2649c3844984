"""An exported model on disk: model.json and weights.safetensors. Nothing is pickled."""

import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pandas as pd
import yaml
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from trainables.errors import StudyError
from trainables.files import check_format, replacing, write_json
from trainables.search.task import Arrays

FORMAT = 2
TRUSTED_METHODS = "TRAINABLES_METHODS"  # names the users' own methods that a model may import
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


class Model(Protocol):
    columns: list[str]  # that an input must have

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        """Predictions for the rows of `chunks`, in order. `source` names them in an error."""


def write_model(folder: Path, description: dict[str, Any], arrays: Arrays) -> None:
    (folder / DESCRIPTION).unlink(missing_ok=True)  # never an old description beside new weights
    with replacing(folder / WEIGHTS) as partial:
        save_file(arrays, partial)
    flavor = {"loader_module": "trainables.models", "python_version": platform.python_version()}
    with replacing(folder / "MLmodel") as partial:
        partial.write_text(yaml.safe_dump({"flavors": {"python_function": flavor}}))
    write_json(folder / DESCRIPTION, {"format": FORMAT, **description})


def read_model(folder: Path) -> tuple[dict[str, Any], Arrays]:
    if not (folder / DESCRIPTION).is_file():
        raise StudyError(f"{folder} is not a model: it has no {DESCRIPTION}")
    description = check_format(folder / DESCRIPTION, FORMAT)
    if description["format"] == 1:
        description = {"scale": None, "seed": None} | description  # which it did not record
    try:
        return description, load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise StudyError(f"{folder / WEIGHTS} is damaged: {error}") from None


def holds_rows(folder: Path) -> bool:
    """Whether the model that was just written to `folder` has training rows in it."""
    return bool(check_format(folder / DESCRIPTION, FORMAT).get("holds_rows"))


def below(arrays: Arrays, prefix: str) -> Arrays:
    """Those named prefix/..., by the rest of their names."""
    return {
        n.removeprefix(f"{prefix}/"): a for n, a in arrays.items() if n.startswith(f"{prefix}/")
    }
