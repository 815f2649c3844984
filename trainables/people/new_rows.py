"""The rows that a model is asked about, by user and time, and the labels that each may use."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.errors import StudyWarning
from trainables.people.data.inputs import read_inputs
from trainables.people.questions import UsersRows
from trainables.people.stored_model import InputSchema
from trainables.people.support_file import NOBODY, read_labels, rows_by_user, users_of
from trainables.tables.categories import level_numbers
from trainables.tables.cells import filled, is_missing
from trainables.tables.ordering import row_hashes, time_order
from trainables.tables.reading import key
from trainables.tables.times import read_times


@dataclass(frozen=True)
class FileOfRows:
    path: Path
    cells: pd.DataFrame
    inputs: pd.DataFrame
    user: np.ndarray
    rating: np.ndarray  # NaN where there is none to use

    @classmethod
    def read(cls, cells: pd.DataFrame, path: Path, schema: InputSchema, is_support: bool) -> Self:
        """Outside the support, only a rolling model reads labels, and there they may be missing."""
        user, label = users_of(cells, schema), key(schema.columns.label)
        labelled = np.full(len(cells), is_support)
        if schema.rolling and not is_support and label in cells:
            is_word = cells[label].str.casefold().isin([word.casefold() for word in schema.words])
            labelled = (is_word | ~is_missing(cells[label])).to_numpy() & (user != NOBODY)
        rating = np.full(len(cells), np.nan)
        if labelled.any():
            rating[labelled] = read_labels(cells[labelled], path, schema)
        inputs = read_inputs(cells, schema.blocks, path)
        _name_unknown_levels(cells, inputs, path, schema)
        return cls(path, cells, inputs, user, rating)


def by_user(new: FileOfRows, told: FileOfRows | None, schema: InputSchema) -> Iterator[UsersRows]:
    """`told` is the support file, whose rows are numbered after the input's."""
    owners = rows_by_user(told.cells, set(new.user), schema, told.path) if told else {}
    files = [new, told] if told else [new]
    time, rating = _times(files, schema), np.concatenate([file.rating for file in files])
    times = np.split(time, [len(new.user)])
    place = np.concatenate([_places(file, times[k], schema) for k, file in enumerate(files)])
    order = np.argsort(place[: len(new.user)])
    # The same labelled row may be in both files.
    inputs = np.concatenate([row_hashes(file.inputs) for file in files])
    said = row_hashes(pd.DataFrame({"inputs": inputs, "time": time, "rating": rating}))
    for name, places in pd.Series(order).groupby(new.user[order]):
        rows = places.to_numpy()
        support = len(new.user) + owners.get(str(name), rows[:0])
        if not schema.rolling:
            yield UsersRows(rows, support, None, name == NOBODY)
            continue
        labelled = rows[~np.isnan(rating[rows])]
        support = np.concatenate([support[~np.isin(said[support], said[labelled])], labelled])
        support = support[np.lexsort((place[support], time[support]))]
        known = np.searchsorted(time[support], time[rows])
        yield UsersRows(rows, support, known, name == NOBODY)


def _times(files: list[FileOfRows], schema: InputSchema) -> np.ndarray:
    """Unless both files have the order column, all of the support comes before the input."""
    column = key(schema.columns.order or "")
    if len(files) == 2 and schema.rolling and all(column in file.cells for file in files):
        return _read_together(files, column, schema)
    times = []
    for file in files:
        is_needed = schema.rolling or (file is files[0] and (file.user != NOBODY).any())
        if column in file.cells and is_needed:
            ranks = np.unique(_read_together([file], column, schema), return_inverse=True)[1]
        else:
            ranks = np.arange(len(file.user))
        times.append(ranks if file is files[0] else ranks - len(ranks))
    return np.concatenate(times).astype(float)


def _read_together(files: list[FileOfRows], column: str, schema: InputSchema) -> np.ndarray:
    """Only a row with no user may lack a time, and it then comes last."""
    for file in files:
        filled(file.cells[column][file.user != NOBODY], file.path)
    cells = pd.concat([file.cells[[column]] for file in files], ignore_index=len(files) > 1)
    cells.index += len(files) - 1  # a message counts rows from 1
    source = Path(" and then ".join(str(file.path) for file in files))
    return read_times(cells, column, source, schema.day_first).fillna(np.inf).to_numpy(float)


def _places(file: FileOfRows, time: np.ndarray, schema: InputSchema) -> np.ndarray:
    """Number the rows so that each user's are in time order, with ties broken as in the study."""
    if schema.seed is None:
        return np.argsort(np.argsort(time, kind="stable"))
    return np.argsort(time_order(file.user, time, file.inputs, np.zeros(len(time)), schema.seed))


def _name_unknown_levels(
    cells: pd.DataFrame, inputs: pd.DataFrame, path: Path, schema: InputSchema
) -> None:
    """A new item is to be expected. Any other new value may be a slip."""
    for block in schema.blocks:
        if block.levels is None or block.optional:
            continue
        names = inputs[block.columns[0]]
        unknown = np.isnan(level_numbers(names, block.levels)) & ~is_missing(names)
        if unknown.any():
            values = listed(cells[block.columns[0]][unknown].str[:40].unique(), 5)
            warnings.warn(
                f"{path} has values of {names.name} that the model does not know, and takes as "
                f"none of the others: {values}",
                StudyWarning,
                stacklevel=1,
            )
