"""Columns of 0 and 1: one for each level of a small category, and one for missing cells."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder

from trainables.core.arrays import Arrays, by_name, by_number, under_prefix, with_prefix
from trainables.people.preprocessing.base import RawTraining
from trainables.people.preprocessing.idle_times import idle_times
from trainables.tables.categories import FEWEST_USERS

MOST_LEVELS = 64  # a category with more gets no indicators, since they would grow with the rows


def training_levels(training: RawTraining) -> dict[int, np.ndarray]:
    """Return, for each category's column, the levels that several training users have."""
    levels = {}
    for column in training.layout.categories():
        users = pd.Series(training.user).groupby(training.x[:, column]).nunique()
        levels[column] = users.index[users >= FEWEST_USERS].to_numpy(int)
    return levels


def large_categories(training: RawTraining) -> dict[int, np.ndarray]:
    """Return the `training_levels` of the categories that get no indicators."""
    return {k: own for k, own in training_levels(training).items() if len(own) > MOST_LEVELS}


@dataclass(frozen=True)
class Indicators:
    """Its output has the columns that are no category, then the levels, and then the flags."""

    levels: dict[int, np.ndarray] = field(default_factory=dict)  # a column with none is dropped
    flagged: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def fit(cls, training: RawTraining) -> Self:
        """Columns that are always missing together share one flag."""
        levels = {
            column: own if len(own) <= MOST_LEVELS else own[:0]
            for column, own in training_levels(training).items()
        }
        levels |= dict.fromkeys(idle_times(training), np.zeros(0, int))
        missing = np.isnan(training.x)
        gappy = np.setdiff1d(np.flatnonzero(missing.any(0) & ~missing.all(0)), list(levels))
        patterns = pd.Index([np.packbits(missing[:, column]).tobytes() for column in gappy])
        return cls(dict(sorted(levels.items())), gappy[~patterns.duplicated()].astype(int))

    def transform(self, raw: np.ndarray) -> np.ndarray:
        """A level that was not trained on has no indicator, so all of its category's are 0."""
        parts = [np.delete(raw, list(self.levels), axis=1)]
        if self._encoded and len(raw):
            codes = np.nan_to_num(raw[:, self._encoded], nan=-1).astype(int)
            parts.append(self._encoder.transform(codes))
        else:
            parts.append(np.zeros((len(raw), sum(map(len, self.levels.values())))))
        parts.append(np.isnan(raw[:, self.flagged]))
        return np.hstack(parts, dtype=raw.dtype)

    def sources(self, width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Say which of `width` raw columns each output comes from, in the output's three parts."""
        categories, sizes = list(self.levels), [len(own) for own in self.levels.values()]
        plain = np.delete(np.arange(width), categories)
        return plain, np.repeat(np.array(categories, int), sizes), self.flagged

    @cached_property
    def _encoded(self) -> list[int]:
        return [column for column, own in self.levels.items() if len(own)]

    @cached_property
    def _encoder(self) -> OneHotEncoder:
        levels = [self.levels[column] for column in self._encoded]
        encoder = OneHotEncoder(
            categories=levels, handle_unknown="ignore", sparse_output=False, dtype=np.float32
        )
        return encoder.fit([[own[0] for own in levels]])

    def save(self) -> Arrays:
        return with_prefix("levels", by_name(self.levels)) | {"flagged": self.flagged}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        if "flagged" not in arrays:  # format 1
            return cls()
        return cls(by_number(under_prefix("levels", arrays)), arrays["flagged"])
