"""A corpus as read: who rated what, and the columns that may be inputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trainables.files import table_digest


@dataclass(frozen=True)
class Block:
    """Input columns of one kind. A text block has one column, which is embedded."""

    modality: str
    columns: tuple[str, ...]
    text: bool = False
    system: bool = False  # what the system said, which the paper does not use


@dataclass(frozen=True)
class Columns:
    """What a table calls them. An exported model looks for the same names."""

    user: str = "user"
    label: str = "rating"
    order: str | None = None


@dataclass(frozen=True)
class Scale:
    """The labels that a study saw. A model refuses support rows on any other scale."""

    low: float
    high: float
    two_valued: bool
    words: Sequence[str] = ()  # the negative one and the positive one, which stand for 0 and 1


@dataclass(frozen=True)
class Corpus:
    """Each user's rows are together, in time order."""

    name: str
    user: np.ndarray  # names
    rating: np.ndarray  # the user's own
    threshold: float  # a rating at or above it is positive
    inputs: pd.DataFrame
    blocks: tuple[Block, ...]
    columns: Columns
    observers: np.ndarray | None = None  # mean rating by others: a training target, never an input
    folds: np.ndarray | None = None  # each row's, if the data fixes them
    items: np.ndarray | None = None  # a number for the thing that each row rates, if users share it
    kin: np.ndarray | None = None  # for each row, the first name among users who copy one another
    words: tuple[str, ...] = ()  # see Scale
    synthetic: bool = False
    notes: tuple[str, ...] = ()

    def scale(self) -> Scale:
        values = np.unique(self.rating)
        return Scale(float(values[0]), float(values[-1]), len(values) == 2, self.words)

    def digest(self) -> str:
        """Of who rated what. Studies that agree on it can be compared user by user."""
        return table_digest(pd.DataFrame({"user": self.user, "rating": self.rating}))

    def input_digest(self) -> str:
        return table_digest(self.inputs.assign(**{"\0observers": self.observers}))
