"""What a method is given: rows to train on, and a new user's rows and support."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from trainables.labels.kinds import LabelKind
from trainables.people.data.features import Layout

UNKNOWN = -1  # the number of a user who was not trained on, and of an item that is not known
CODE = -1  # the group of a column that numbers a category's levels: see Preprocessor.groups
FEWEST_FOR_A_LEVEL = 5  # rows. With fewer, everyone's level stands in for a user's own


@dataclass(frozen=True)
class Rows:
    """Each user's rows are together, in time order."""

    x: np.ndarray  # (rows, features), from the method's own preprocessor
    user: np.ndarray  # training users count from 0
    item: np.ndarray  # rows that rate the same thing have the same number
    order: np.ndarray  # a row's place, from 0, among the rows of its user that were given

    @classmethod
    def of_new_user(
        cls, x: np.ndarray, item: np.ndarray | None = None, order: np.ndarray | None = None
    ) -> "Rows":
        unknown = np.full(len(x), UNKNOWN)
        item = unknown if item is None else item
        return cls(x, unknown, item, np.arange(len(x)) if order is None else order)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, places: np.ndarray | slice) -> "Rows":
        return Rows(self.x[places], self.user[places], self.item[places], self.order[places])


@dataclass(frozen=True)
class Support:
    """A support is the rows that a new user has labelled. There may be none."""

    rows: Rows
    label: np.ndarray
    known: np.ndarray | None = None  # if it grows: for each row to score, how many came before it

    def first(self, count: int) -> "Support":
        return Support(self.rows[:count], self.label[:count])


@dataclass(frozen=True)
class NewUser:
    rows: Rows  # to score
    support: Support

    def __getitem__(self, places: slice) -> "NewUser":
        known = None if self.support.known is None else self.support.known[places]
        return NewUser(self.rows[places], replace(self.support, known=known))


@dataclass(frozen=True)
class TargetScale:
    """A graded label is put on this scale for training. The default leaves a label as it is."""

    mean: float = 0.0
    spread: float = 1.0
    by_user: bool = False  # whether each user's own level is taken away

    def of_support(self, values: np.ndarray) -> np.ndarray:
        """Put one user's labels on the scale of the training target."""
        has_level = self.by_user and len(values) >= FEWEST_FOR_A_LEVEL
        return np.asarray((values - (values.mean() if has_level else self.mean)) / self.spread)


@dataclass(frozen=True)
class TrainingSet:
    """Every trial of a search gets the same training side of each split."""

    rows: Rows
    label: np.ndarray
    target: np.ndarray  # (*kind.shape, rows), what to fit: see data/targets.py
    kind: LabelKind
    support_size: int  # that a new user will have
    seed: int  # for what is drawn once for every trial
    scale: TargetScale = field(default_factory=TargetScale)
    layout: Layout = field(default_factory=Layout)  # of the features before any preprocessing
    groups: np.ndarray | None = None  # see Preprocessor.groups
    rating: np.ndarray | None = None  # what `target` was made from, with each user's level in it
    _derived: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def by_user(self) -> list[slice]:
        starts = np.flatnonzero(np.diff(self.rows.user, prepend=UNKNOWN))
        return [slice(start, end) for start, end in pairwise([*starts, len(self.rows)])]

    def once[T](self, derive: Callable[..., T], *arguments: Hashable) -> T:
        """Return `derive(self, *arguments)`, worked out once for all trials and methods."""
        key = derive, arguments
        if key not in self._derived:
            self._derived[key] = derive(self, *arguments)
        result: T = self._derived[key]
        return result
