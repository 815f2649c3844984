"""Read the labelled rows that a model adapts to, and find whose they are."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.errors import StudyError, StudyWarning
from trainables.people.data.inputs import required_columns
from trainables.people.stored_model import InputSchema
from trainables.tables.columns import read_users
from trainables.tables.labels import read_ratings, refuse_other_scale
from trainables.tables.reading import key, read_table

MOST_SUPPORT = 1000  # rows of one user, unless they are taken one by one, as a rolling model does
NOBODY = ""  # the user of a row that names none


def users_of(table: pd.DataFrame, schema: InputSchema) -> np.ndarray:
    column = key(schema.columns.user)
    if column not in table:
        return np.full(len(table), NOBODY)
    return read_users(table, column).to_numpy(object)


def read_support(support: Path | pd.DataFrame, schema: InputSchema) -> tuple[pd.DataFrame, Path]:
    """Return its cells, and what a message calls it."""
    path, frame = (support, None) if isinstance(support, Path) else (Path("the support"), support)
    notes: list[str] = []
    table = read_table(path, [*required_columns(schema.blocks), schema.columns.label], notes, frame)
    for note in notes:
        warnings.warn(note, StudyWarning, stacklevel=1)
    return table, path


def read_labels(table: pd.DataFrame, path: Path, schema: InputSchema) -> np.ndarray:
    """Return the ratings, which must be on the study's scale."""
    column = key(schema.columns.label)
    rating = read_ratings(table, column, schema.words, path)
    if schema.scale:
        refuse_other_scale(table[column], rating, schema.scale, path)
    return rating.to_numpy()


def rows_by_user(
    table: pd.DataFrame, users: set[str], schema: InputSchema, path: Path
) -> dict[str, np.ndarray]:
    """Match the support's rows to the input's `users`. Where each file has one, they match."""
    owners = dict(table.groupby(users_of(table, schema)).indices)
    if len(users) == len(owners) == 1 and NOBODY in (*users, *owners):
        owners = {next(iter(users)): np.arange(len(table))}
    if not owners.keys() & users:
        raise StudyError(
            f"no row of {path} is of a user in the input. With several users, both files "
            f"need the column {schema.columns.user}."
        )
    if strangers := sorted(owners.keys() - users):
        _name_strangers(strangers, users, path)
    if not schema.rolling and max(map(len, owners.values())) > MOST_SUPPORT:
        raise StudyError(f"{path} has over {MOST_SUPPORT:,} rows of one user, which is the limit")
    return owners


def _name_strangers(strangers: list[str], users: set[str], path: Path) -> None:
    """A support file may cover more users than the input. Another spelling is a mistake."""
    spellings = {key(user): user for user in users}
    for name in strangers:
        if key(name) in spellings:
            raise StudyError(
                f"{path} has the user {name}, and the input has {spellings[key(name)]}: "
                "spell them alike"
            )
    warnings.warn(
        f"{path} has users that the input lacks, whose rows are not used: {listed(strangers)}",
        StudyWarning,
        stacklevel=1,
    )
