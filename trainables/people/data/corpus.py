"""A corpus as it was read: who rated what, and the columns that may be inputs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from trainables.core.files import table_digest
from trainables.labels.kinds import LabelKind
from trainables.tables.labels import Scale


@dataclass(frozen=True)
class Block:
    """A block holds input columns of one kind. A text block has one, which is embedded."""

    modality: str
    columns: tuple[str, ...]
    text: bool = False


@dataclass(frozen=True)
class Columns:
    """An exported model looks for the same names that its table gave these columns."""

    user: str = "user"
    label: str = "rating"
    order: str | None = None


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
    target: np.ndarray | None = None  # graded values to train on, if the data set makes its own
    folds: np.ndarray | None = None  # if the data fixes them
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
        values = np.unique(self.rating)
        return Scale(float(values[0]), float(values[-1]), len(values) == 2, self.words)

    def digest(self) -> str:
        """Studies that agree on this digest of who rated what can be compared user by user."""
        return table_digest(pd.DataFrame({"user": self.user, "rating": self.rating}))

    def input_digest(self) -> str:
        return table_digest(self.inputs.assign(**{"\0target": self.target}))
