"""Which rows are alike: equal in their inputs, nearly so, or about the same item."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from trainables.sentiment.identifiers import ID_NAME
from trainables.sentiment.ordering import row_hashes
from trainables.twins import joined, twin_groups

DIRECTIONS = 6  # rows are compared along this many random ones, where a tree is quick
NEIGHBOURS = 5
NEAR = 0.2  # a near copy is this much nearer to a row than the row's fifth neighbour is
FEWEST_ITEMS, SHARED = 10, 0.05  # fewer are categories; a smaller share of rows moves no score
COMMONPLACE = 0.15  # of the rows


@dataclass(frozen=True)
class Likeness:
    """Each array has a number for each row, and rows that are alike have the same."""

    equal: np.ndarray
    near: np.ndarray
    item: np.ndarray | None  # if users share items
    item_columns: str = ""  # what showed it, for a message

    @classmethod
    def of(cls, inputs: pd.DataFrame, user: np.ndarray) -> "Likeness":
        """Columns such as age, which are constant within each user, play no part."""
        texts = inputs.select_dtypes(exclude="number").apply(lambda c: twin_groups(c.tolist()))
        numbers = inputs.select_dtypes("number")
        numbers = numbers.loc[:, varies_within(numbers.to_numpy(), user).any(0)]
        equal = _numbered(row_hashes(pd.concat([numbers, texts], axis=1)))
        near = _near_groups(numbers.to_numpy(float), _numbered(row_hashes(texts)), equal)
        for columns, key in (*_item_keys(numbers, texts), ("inputs", equal)):
            # What a great many rows have, such as nothing but zeros, is no item.
            commonplace = np.bincount(key)[key] > COMMONPLACE * len(key)
            item = np.where(commonplace, len(key) + np.arange(len(key)), key)
            shared = shared_between_users(item, user)
            if shared.mean() >= SHARED and len(np.unique(item[shared])) >= FEWEST_ITEMS:
                return cls(equal, near, _numbered(item), columns)
        return cls(equal, near, None)


def varies_within(values: np.ndarray, user: np.ndarray) -> np.ndarray:
    """(rows - 1, columns): whether a cell differs from the next of its user. Users are in runs."""
    before, after = values[:-1], values[1:]
    differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
    return np.asarray(differs & (user[:-1] == user[1:])[:, None])


def shared_between_users(item: np.ndarray, user: np.ndarray) -> np.ndarray:
    """For each row, whether another user has its item too."""
    return pd.Series(user).groupby(item).transform("nunique").to_numpy() > 1


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _item_keys(numbers: pd.DataFrame, texts: pd.DataFrame) -> list[tuple[str, np.ndarray]]:
    """What may name an item even where other columns, such as a response time, differ."""
    keys = [(str(name), column.to_numpy()) for name, column in texts.items()]
    keys += [(str(n), _numbered(numbers[n].to_numpy())) for n in numbers if ID_NAME.fullmatch(n)]
    # Two measures of an item repeat together, where two of a moment seldom would.
    distinct = numbers.nunique()
    repeating = distinct[distinct.between(FEWEST_ITEMS, len(numbers) / 2)].nlargest(12).index
    for k, first in enumerate(repeating):
        for second in repeating[k + 1 :]:
            pairs = _numbered(row_hashes(numbers[[first, second]]))
            if pairs.max() < 1.2 * distinct[first] and not _related(
                numbers[first], numbers[second]
            ):
                together = [n for n in repeating if (numbers[n].groupby(pairs).nunique() < 2).all()]
                return [*keys, (", ".join(together[:3]), pairs)]
    return keys


def _related(first: pd.Series, second: pd.Series) -> bool:
    """Whether they are much the same quantity, perhaps in two units."""
    return not abs(first.corr(second, method="spearman")) < 0.9


def _near_groups(numbers: np.ndarray, text: np.ndarray, equal: np.ndarray) -> np.ndarray:
    """Equal rows, joined with those that have their text and stand out as nearly equal."""
    _, firsts = np.unique(equal, return_index=True)
    if not numbers.size or len(firsts) <= NEIGHBOURS:
        return equal
    table = pd.DataFrame(numbers[firsts])
    low, middle, high = table.quantile([0.05, 0.5, 0.95]).to_numpy()
    scaled = ((table - middle) / np.where(high > low, high - low, 1)).clip(-2, 2).fillna(0)
    points = scaled.to_numpy()
    if points.shape[1] > DIRECTIONS:
        points = points @ np.random.default_rng(0).normal(size=(points.shape[1], DIRECTIONS))
    distance, neighbour = KDTree(points).query(points, NEIGHBOURS + 1, eps=0.5)
    row, rank = np.nonzero(distance < NEAR * distance[:, -1:])
    pairs = np.c_[row, neighbour[row, rank]]
    same_text = text[firsts][pairs[:, 0]] == text[firsts][pairs[:, 1]]
    return np.asarray(joined(len(firsts), pairs[same_text])[equal])
