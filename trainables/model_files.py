"""An exported model on disk: model.json and weights.safetensors. Nothing is pickled."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from trainables.errors import StudyError
from trainables.files import check_format, write_atomically, write_json
from trainables.search.task import Arrays

FORMAT = 1
DESCRIPTION, WEIGHTS = "model.json", "weights.safetensors"


def write_model(folder: Path, description: dict[str, Any], arrays: Arrays) -> None:
    (folder / DESCRIPTION).unlink(missing_ok=True)  # never an old description beside new weights
    write_atomically(folder / WEIGHTS, save(arrays))
    write_json(folder / DESCRIPTION, {"format": FORMAT, **description})


def read_model(folder: Path) -> tuple[dict[str, Any], Arrays]:
    if not (folder / DESCRIPTION).is_file():
        raise StudyError(f"{folder} is not a model: it has no {DESCRIPTION}")
    description = check_format(folder / DESCRIPTION, FORMAT)
    try:
        return description, load_file(folder / WEIGHTS)
    except SafetensorError as error:
        raise StudyError(f"{folder / WEIGHTS} is damaged: {error}") from None
