"""An exported model on disk is model.json and weights.safetensors. Nothing is pickled."""

import platform
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import pandas as pd
import yaml
from pydantic import BaseModel
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from trainables.core import environment
from trainables.core.arrays import Arrays
from trainables.core.files import read_record, replacing, write_json
from trainables.core.signature import Signature
from trainables.errors import StudyError

FORMAT = 2
TRUSTED_METHODS = "TRAINABLES_METHODS"  # names the users' own methods that a model may import
LOADER = "trainables.models"  # the module through which MLflow loads a model
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


class Description(BaseModel):
    """Every model.json has these keys, and each task's subclass adds its own."""

    format: int = FORMAT
    task: str
    dataset: str
    synthetic: bool
    holds_rows: bool = False  # whether training rows, or their labels, are among the arrays

    def signature(self) -> Signature:
        return Signature([])


class Model(Protocol):
    columns: list[str]  # that an input must have

    def predict(
        self,
        chunks: Iterator[pd.DataFrame],
        source: Path,
        support: Path | pd.DataFrame | None = None,
    ) -> Iterator[pd.DataFrame]:
        """Predict the rows of `chunks`, in order. `source` names them in an error.

        The first column is `prediction`, and any others say how sure that is.
        """


def write_model(
    folder: Path, description: Description, arrays: Arrays, libraries: Collection[str] = ()
) -> None:
    """`libraries` are any packages that it needs, beyond this project's own."""
    (folder / DESCRIPTION).unlink(missing_ok=True)  # never an old description beside new weights
    with replacing(folder / WEIGHTS) as partial:
        # safetensors writes an array's memory as it lies, whatever its strides.
        save_file({name: np.asarray(array, order="C") for name, array in arrays.items()}, partial)
    environment.write_environment(folder, libraries)
    flavor = {
        "loader_module": LOADER,
        "python_version": platform.python_version(),
        "env": environment.FILES,
    }
    signature = description.signature().stored()
    with replacing(folder / "MLmodel") as partial:
        partial.write_text(
            yaml.safe_dump({"flavors": {"python_function": flavor}, "signature": signature})
        )
    write_json(folder / DESCRIPTION, description.model_dump())


def read_description[DescriptionT: Description](
    folder: Path, kind: type[DescriptionT]
) -> DescriptionT:
    if not (folder / DESCRIPTION).is_file():
        raise StudyError(f"{folder} is not a model: it has no {DESCRIPTION}")
    return read_record(folder / DESCRIPTION, kind, FORMAT)


def read_arrays(folder: Path) -> Arrays:
    try:
        return load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise StudyError(f"{folder / WEIGHTS} is damaged: {error}") from None
