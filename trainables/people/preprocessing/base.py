"""What a preprocessor is."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.core.arrays import Arrays
from trainables.people.data.features import Layout
from trainables.people.settings import Settings

SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class RawTraining:
    """A preprocessor is fitted on the training side of a split, with its features as read."""

    x: np.ndarray
    user: np.ndarray  # from 0, with each one's rows together
    target: np.ndarray
    layout: Layout
    settings: Settings
    seed: int

    def sample(self) -> np.ndarray:
        """Return evenly spaced rows, enough to tell their scales and axes."""
        return self.x[:: -(-len(self.x) // SAMPLE_ROWS)]


class Preprocessor:
    """The base class leaves features as they are: see `raw_features`."""

    @classmethod
    def fit_transform(cls, training: RawTraining) -> tuple[Self, np.ndarray]:
        """Return it fitted, and the rows to train on, which need not be what `transform` gives."""
        return cls(), training.x

    def transform(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def groups(self) -> np.ndarray | None:
        """Number the output's columns from 0, alike where they stand for one feature, if it can."""
        return None

    def save(self) -> Arrays:
        return {}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls()
