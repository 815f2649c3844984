"""Which rows are alike: equal in their inputs, nearly so, or about the same item."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from trainables.tables.identifiers import ID_NAME
from trainables.tables.ordering import row_hashes
from trainables.tables.twins import joined, twin_groups

DIRECTIONS = 6  # rows are compared along this many random ones, where a tree is quick
NEIGHBOURS = 12
NEAR = 0.17  # a near copy is this much nearer to a row than the last of its NEIGHBOURS is
FEWEST_ITEMS, SHARED = 10, 0.05  # fewer are categories; a smaller share of rows moves no score
COMMONPLACE = 0.15  # what this share of the rows has, such as nothing but zeros, is no item


@dataclass(frozen=True)
class Likeness:
    """Each array has a number for each row, and rows that are alike have the same."""

    equal: np.ndarray
    near: np.ndarray
    nearest: np.ndarray  # two rows that are each other's nearest, however far that is
    measured: np.ndarray  # equal in the measures that repeat together, whatever else differs
    item: np.ndarray | None  # if users share items
    item_columns: str  # what showed them, for a message

    @classmethod
    def of(cls, inputs: pd.DataFrame, user: np.ndarray) -> "Likeness":
        """Each user's rows are together. Columns such as age, constant in each, play no part."""
        texts = inputs.select_dtypes(exclude="number").apply(lambda c: twin_groups(c.tolist()))
        numbers = inputs.select_dtypes("number")
        numbers = numbers.loc[:, _varies_within(numbers.to_numpy(), user).any(0)]
        equal = _numbered(row_hashes(pd.concat([numbers, texts], axis=1)))
        near, nearest = _neighbours(numbers.to_numpy(float), row_hashes(texts), equal)
        measures = _repeating_together(numbers)
        measured = _numbered(row_hashes(numbers[measures])) if measures else equal

        keys = [(str(name), column.to_numpy(), SHARED) for name, column in texts.items()]
        if measures:
            keys.append((", ".join(measures[:3]), measured, SHARED))
        for name in _item_numbers(numbers, user):
            keys.append((name, _numbered(numbers[name].to_numpy()), SHARED))
        keys.append(("every feature", equal, SHARED))
        # With few features, many rows are near one another by chance.
        by_chance = NEIGHBOURS * NEAR ** numbers.shape[1]
        keys.append(("every feature, nearly", near, 2 * SHARED + 3 * by_chance))
        for columns, key, least in keys:
            commonplace = np.bincount(key)[key] > COMMONPLACE * len(key)
            item = _numbered(np.where(commonplace, len(key) + np.arange(len(key)), key))
            shared = shared_between_users(item, user)
            if shared.mean() >= least and len(np.unique(item[shared])) >= FEWEST_ITEMS:
                return cls(equal, near, nearest, measured, item, columns)
        return cls(equal, near, nearest, measured, None, "")


def _varies_within(values: np.ndarray, user: np.ndarray) -> np.ndarray:
    """Mark, as (rows - 1, columns), each cell that differs from the next of its user."""
    before, after = values[:-1], values[1:]
    differs = (before != after) & ~(np.isnan(before) & np.isnan(after))
    return np.asarray(differs & (user[:-1] == user[1:])[:, None])


def shared_between_users(item: np.ndarray, user: np.ndarray) -> np.ndarray:
    """Say for each row whether another user has its item too."""
    return pd.Series(_numbered(user)).groupby(item).transform("nunique").to_numpy() > 1


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def _item_numbers(numbers: pd.DataFrame, user: np.ndarray) -> Iterator[str]:
    """Yield columns named like song_id, or whose few values each user has once, in no set order."""
    owner = _numbered(user)
    few = numbers.nunique() <= 3 * np.median(np.bincount(owner))
    for name, column in numbers.items():
        if ID_NAME.fullmatch(str(name)):
            yield str(name)
        elif few[name]:
            by_user = column.groupby(owner)
            once_each = by_user.nunique().sum() >= 0.98 * len(column)
            if once_each and not (by_user.diff().dropna() > 0).all():
                yield str(name)


def _repeating_together(numbers: pd.DataFrame) -> list[str]:
    """Two measures of one thing repeat together, where two of a moment seldom would."""
    distinct = numbers.nunique()
    repeating = distinct[distinct.between(FEWEST_ITEMS, len(numbers) / 2)].nlargest(12).index
    for first, second in combinations(repeating, 2):
        pairs = _numbered(row_hashes(numbers[[first, second]]))
        if pairs.max() < 1.2 * distinct[first] and not _related(numbers[first], numbers[second]):
            return [name for name in repeating if numbers[name].groupby(pairs).nunique().max() < 2]
    return []


def _related(first: pd.Series, second: pd.Series) -> bool:
    """Say whether they are much the same quantity, perhaps in two units."""
    return not abs(first.corr(second, method="spearman")) < 0.9


def _neighbours(
    numbers: np.ndarray, text: np.ndarray, equal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups `near` and `nearest`. A near copy must also have the same text."""
    _, firsts = np.unique(equal, return_index=True)
    if not numbers.size or len(firsts) <= NEIGHBOURS:
        return equal, equal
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
    own, closest = np.arange(len(firsts)), neighbour[:, 1]
    nearest = np.where(closest[closest] == own, np.minimum(own, closest), own)
    return joined(len(firsts), pairs[same_text])[equal], nearest[equal]
