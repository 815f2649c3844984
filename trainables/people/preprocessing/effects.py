"""A large category, such as the item, as one column: how much higher each level is rated.

A level's effect is what is left of its ratings once each user's own level, and a ridge regression
on the other features, are taken away. So a level that was never seen rightly gets 0, and the other
features still speak for it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.preprocessing import TargetEncoder

from trainables.core.arrays import Arrays, by_name, by_number
from trainables.people.data.targets import less_user_means
from trainables.people.preprocessing.base import RawTraining
from trainables.people.preprocessing.indicators import large_categories

PRIOR_ROWS = 3.0  # a level with this many is shrunk halfway to 0
CROSS_FOLDS = 5
# An effect that told the whole label would outweigh the other features by the square of this.
STRENGTH = 1.5


@dataclass(frozen=True)
class Effects:
    tables: dict[int, np.ndarray]  # by column: (levels + 1, outputs). The last row is 0

    @classmethod
    def fit_transform(cls, training: RawTraining, scaled: np.ndarray) -> tuple[Self, np.ndarray]:
        """A training row gets the effect that other users show, as a new user's row will."""
        large = large_categories(training)
        tables, columns = {}, [scaled[:, :0]]
        if not large:
            return cls({}), columns[0]
        left = _unexplained(training, scaled) * STRENGTH * np.sqrt(scaled.shape[1])
        users = training.user.max() + 1
        fold = np.random.default_rng(training.seed).permutation(users)[training.user] % CROSS_FOLDS
        for column, levels in large.items():
            code = training.x[:, column]
            shared = np.isin(code, levels)
            tables[column] = _table(code[shared], left[shared], levels)
            effect = np.zeros(left.shape, np.float32)
            for own in np.unique(fold):
                others = shared & (fold != own)
                table = _table(code[others], left[others], levels)
                effect[fold == own] = _look_up(table, code[fold == own])
            columns.append(effect)
        return cls(tables), np.hstack(columns)

    def transform(self, raw: np.ndarray) -> np.ndarray:
        effects = [_look_up(table, raw[:, column]) for column, table in self.tables.items()]
        return np.hstack([raw[:, :0], *effects])

    def save(self) -> Arrays:
        return by_name(self.tables)

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(by_number(arrays))


def _unexplained(training: RawTraining, scaled: np.ndarray) -> np.ndarray:
    """Return, as (rows, outputs) with a variance of 1 in all, what the features do not explain."""
    target = less_user_means(np.atleast_2d(training.target), training.user).T
    x = less_user_means(scaled.T, training.user).T
    left = target - Ridge(2.0 * x.shape[1]).fit(x, target).predict(x).reshape(target.shape)
    return np.asarray(left / (np.sqrt(left.var(0).sum()) or 1))


def _table(code: np.ndarray, left: np.ndarray, levels: np.ndarray) -> np.ndarray:
    table = np.zeros((levels.max() + 2, left.shape[1]), np.float32)
    for output, values in enumerate(left.T):
        encoder = TargetEncoder(target_type="continuous", smooth=PRIOR_ROWS)
        encoder.fit(code.astype(int)[:, None], values)
        table[encoder.categories_[0], output] = encoder.encodings_[0] - encoder.target_mean_
    return table


def _look_up(table: np.ndarray, code: np.ndarray) -> np.ndarray:
    return np.asarray(table[np.where(code < len(table), code, -1).astype(int)])
