"""Columns that number the rows. They tell where a row sat in a file, perhaps sorted by label."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

ID_NAME = re.compile(r"(.*[_.:-])?(id|idx|index|uuid)|(row|record|response|item|line)_?(id|no)?")
NEARLY_ALL = 0.98
FEWEST_STEPS = 20  # from one value to the next; fewer may look regular by chance


def identifiers(
    values: pd.DataFrame, user: pd.Series, time: pd.Series | None, rating: pd.Series
) -> Iterator[str]:
    """The names of row ids and of counters, among `values` in the file's order.

    A counter that follows `time` only says how far a user has got, so it may stay.
    """
    whole = values.loc[:, (values % 1 == 0).mean() >= NEARLY_ALL]
    once = ~whole.assign(**{"\0user": user, "\0time": time, "\0rating": rating}).duplicated()
    once |= ~values.duplicated()  # a row that was pasted twice has its id twice
    for name, column in whole[once].items():
        if column.nunique() >= NEARLY_ALL * len(column):
            by_place = column.is_monotonic_increasing and _comes_in_runs(rating[once])
            if _counts(column, 0 * column) or ID_NAME.fullmatch(str(name)) or by_place:
                yield str(name)
                continue
        if _counts(column, user[once]) and not _follows(column, time, user[once]):
            yield str(name)


def _counts(column: pd.Series, group: pd.Series) -> bool:
    """Whether each group's values are all different, and mostly one apart."""
    codes = pd.factorize(group)[0]
    order = np.lexsort((column, codes))
    steps = np.diff(column.to_numpy()[order])[np.diff(codes[order]) == 0]
    if len(steps) < FEWEST_STEPS:
        return False
    return bool(np.mean(steps > 0) >= NEARLY_ALL and np.mean(steps == 1) >= 0.5)


def _follows(column: pd.Series, time: pd.Series | None, user: pd.Series) -> bool:
    if time is None:
        return False
    same_place = column.groupby(user).rank() == time[column.index].groupby(user).rank()
    return bool(same_place.mean() >= NEARLY_ALL)


def _comes_in_runs(rating: pd.Series) -> bool:
    """Whether the rating changes from row to row under half as often as in a shuffled file."""
    by_chance = 1 - (rating.value_counts(normalize=True) ** 2).sum()
    return bool((rating.diff().iloc[1:] != 0).mean() < by_chance / 2)
