"""Which rows are alike: equal in their inputs, nearly so, or about the same item."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from trainables.tables.categories import read_category, shared_levels
from trainables.tables.cells import is_missing
from trainables.tables.identifiers import ID_NAME
from trainables.tables.ordering import row_hashes
from trainables.tables.twins import joined, twin_groups

DIRECTIONS = 6  # rows are compared along this many random ones, where a tree is quick
NEIGHBOURS = 12
NEAR = 0.17  # a near copy is this much nearer to a row than the last of its NEIGHBOURS is
FEWEST_ITEMS, SHARED = 10, 0.05  # fewer are categories; a smaller share of rows moves no score
FEWEST_NAMED = 3  # items, since they are dealt into as many folds
MEASURES_SHARED = 0.25  # measures of items repeat in most rows, and mostly zeros in few others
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
    def of(
        cls, inputs: pd.DataFrame, user: np.ndarray, named: pd.Series | None = None
    ) -> "Likeness":
        """Each user's rows are together, and `named` is the column of items, if there is one.

        Dates play no part, and nor do columns such as age, which are constant in each user.
        """
        if named is not None and named.name in inputs.select_dtypes("category"):
            inputs = inputs.drop(columns=named.name)
        words, names = inputs.select_dtypes("str"), inputs.select_dtypes("category")
        texts = pd.DataFrame({name: twin_groups(list(words[name])) for name in words}, inputs.index)
        numbers = _varying(inputs.select_dtypes("number"), user)
        levels = pd.DataFrame({name: names[name].cat.codes for name in names}, inputs.index)
        levels = _varying(levels, user)
        features = _numbered(row_hashes(pd.concat([numbers, texts, levels], axis=1)))
        item = None if named is None else _named_items(named, user)
        equal = features if item is None else _numbered(features * len(item) + item)

        near = nearest = equal
        if numbers.size or texts.size:  # a copy may differ in a category, such as its batch
            same = _numbered(row_hashes(pd.concat([numbers, texts], axis=1)))
            near, nearest = _neighbours(numbers.to_numpy(float), row_hashes(texts), same)
        measures = _repeating_together(numbers)
        measured = _numbered(row_hashes(numbers[measures])) if measures else equal

        signs = [_Sign(str(name), column.to_numpy(), True) for name, column in texts.items()]
        if measures:
            signs.append(_Sign(", ".join(measures[:3]), measured, True, least=MEASURES_SHARED))
        for name, column in _item_columns(numbers, levels, user):
            signs.append(_Sign(name, _numbered(column.to_numpy())))
        is_fine = numbers.nunique().max() > features.max() / 2
        signs.append(_Sign("every feature", features, bool(is_fine)))
        if numbers.size:
            # With few fine measures, many rows are near one another by chance.
            by_chance = NEIGHBOURS * NEAR ** (numbers.nunique() > NEIGHBOURS).sum()
            signs.append(_Sign("every feature, nearly", near, least=2 * SHARED + 3 * by_chance))
        if named is not None and item is not None:
            signs.insert(0, _named_sign(str(named.name), item, signs, user))
        for sign in signs:
            if sign.shows_items(user):
                return cls(equal, near, nearest, measured, sign.items(), sign.columns)
        return cls(equal, near, nearest, measured, None, "")


@dataclass(frozen=True)
class _Sign:
    """A sign is something that rows share, and which may show that they rate one item."""

    columns: str
    key: np.ndarray
    is_fingerprint: bool = False  # whether two things would hardly ever share it
    least: float = SHARED  # the share of the rows that must match another user's
    is_named: bool = False  # by the user, whose word is taken that these are items

    def items(self) -> np.ndarray:
        if self.is_named:
            return self.key
        commonplace = np.bincount(self.key)[self.key] > COMMONPLACE * len(self.key)
        return _numbered(np.where(commonplace, len(self.key) + np.arange(len(self.key)), self.key))

    def shows_items(self, user: np.ndarray) -> bool:
        item, fewest = self.items(), FEWEST_NAMED if self.is_named else FEWEST_ITEMS
        shared = shared_between_users(item, user)
        return bool(shared.mean() >= self.least and len(np.unique(item[shared])) >= fewest)


def _named_items(cells: pd.Series, user: np.ndarray) -> np.ndarray:
    """Each row with no name rates an item of its own."""
    names = read_category(cells, shared_levels(cells, pd.Series(user, cells.index)))
    unnamed = is_missing(cells).to_numpy()
    return _numbered(np.where(unnamed, -1 - np.arange(len(names)), names.cat.codes))


def _named_sign(column: str, item: np.ndarray, others: list[_Sign], user: np.ndarray) -> _Sign:
    """Two names for one text, or for one set of measures, are one item."""
    for sign in others:
        if sign.is_fingerprint and sign.shows_items(user):
            links = np.c_[item, len(item) + sign.items()]
            item = _numbered(joined(2 * len(item), links)[item])
            break
    return _Sign(column, item, least=0, is_named=True)


def _varying(columns: pd.DataFrame, user: np.ndarray) -> pd.DataFrame:
    return columns.loc[:, _varies_within(columns.to_numpy(float), user).any(0)]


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


def _item_columns(
    numbers: pd.DataFrame, levels: pd.DataFrame, user: np.ndarray
) -> Iterator[tuple[str, pd.Series]]:
    """Yield columns named like song_id, or whose values each user has once.

    Those are a category's, or else a few numbers in no set order.
    """
    owner = _numbered(user)
    few = numbers.nunique() <= 3 * np.median(np.bincount(owner))
    for name, column in chain(levels.items(), numbers.items()):
        if ID_NAME.fullmatch(str(name)):
            yield str(name), column
        elif name in levels or few[name]:
            by_user = column.groupby(owner)
            once_each = by_user.nunique().sum() >= (0.9 if name in levels else 0.98) * len(column)
            if once_each and (name in levels or not (by_user.diff().dropna() > 0).all()):
                yield str(name), column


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
