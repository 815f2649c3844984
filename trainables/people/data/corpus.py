"""A corpus as it was read: who rated what, and the columns that may be inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trainables.core.files import table_digest
from trainables.labels.kinds import Classes, LabelKind
from trainables.tables.dates import DateFormat
from trainables.tables.label_checks import FEW_VALUES
from trainables.tables.labels import Scale

NUMERIC, CATEGORIES, DATES, ITEM = "numeric", "categories", "dates", "item"  # a table's modalities


@dataclass(frozen=True)
class Block:
    """A block holds columns of numbers, or else one column: a text, a category or dates."""

    modality: str
    columns: tuple[str, ...]
    text: bool = False
    levels: tuple[str, ...] | None = None  # of a category
    dates: DateFormat | None = None
    optional: bool = False  # whether a model's input may lack it

    @property
    def in_table(self) -> bool:
        """Say whether it is among a user's ordinary columns, and no modality in its own right."""
        return self.modality in (NUMERIC, CATEGORIES, DATES, ITEM) and not self.text


@dataclass(frozen=True)
class Columns:
    """An exported model looks for the same names that its table gave these columns."""

    user: str = "user"
    label: str = "rating"
    order: str | None = None
    item: str | None = None


@dataclass(frozen=True)
class Corpus:
    """Each user's rows are together, in time order. Each array has an entry for each row."""

    name: str
    user: np.ndarray  # names
    rating: np.ndarray  # the user's own
    kind: LabelKind
    inputs: pd.DataFrame
    blocks: tuple[Block, ...]
    columns: Columns
    headers: Mapping[str, str] = field(default_factory=dict)  # how the table spelt its columns
    row: np.ndarray | None = None  # each row's place in its file, from 0, if that is another
    time: np.ndarray | None = None  # if a user's rows may be at the same time
    target: np.ndarray | None = None  # graded values to train on, if the data set makes its own
    folds: np.ndarray | None = None  # if the data fixes them
    named_items: np.ndarray | None = None  # the cells of the column of items
    items: np.ndarray | None = None  # a number for the thing rated, if users share items
    kin: np.ndarray | None = None  # the first name among users who copy one another
    words: tuple[str, ...] = ()  # see Scale
    synthetic: bool = False
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> np.ndarray:
        return self.kind.labels(self.rating)

    def first_rows(self) -> np.ndarray:
        """Return where each user's rows begin."""
        return np.flatnonzero(np.r_[True, self.user[1:] != self.user[:-1]])

    def scale(self) -> Scale:
        values = np.unique(self.rating).astype(float)
        classes = values.tolist() if isinstance(self.kind, Classes) else ()
        ends, count = (float(values[0]), float(values[-1])), len(values)
        return Scale(*ends, count == 2, self.words, classes, fine=count > FEW_VALUES)

    def digest(self) -> str:
        """Studies that agree on this digest of who rated what can be compared user by user."""
        return table_digest(pd.DataFrame({"user": self.user, "rating": self.rating}))

    def input_digest(self) -> str:
        return table_digest(self.inputs.assign(**{"\0target": self.target, "\0item": self.items}))
