"""A corpus as read: who rated what, and the columns that may be inputs."""

import hashlib
from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Block:
    """Input columns of one kind. A text block has one column, which is embedded."""

    modality: str
    columns: tuple[str, ...]
    text: bool = False
    system: bool = False  # what the system said, which the paper does not use


@dataclass(frozen=True)
class Corpus:
    """Each user's rows are together, in time order."""

    name: str
    user: np.ndarray  # names
    rating: np.ndarray  # the user's own
    threshold: float  # a rating at or above it is positive
    inputs: pd.DataFrame
    blocks: tuple[Block, ...]
    observers: np.ndarray | None = None  # mean rating by others: a training target, never an input
    synthetic: bool = False
    notes: tuple[str, ...] = field(default=())

    def digest(self) -> str:
        """Of who rated what. Studies that agree on it can be compared user by user."""
        return _digest(pd.DataFrame({"user": self.user, "rating": self.rating}))

    def input_digest(self) -> str:
        return _digest(self.inputs.assign(**{"\0observers": self.observers}))


def _digest(table: pd.DataFrame) -> str:
    rows = pd.util.hash_pandas_object(table, index=False).to_numpy()
    return hashlib.sha256(rows.tobytes()).hexdigest()[:16]
