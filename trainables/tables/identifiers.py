"""Columns that number the rows. They tell where a row sat in a file, perhaps sorted by label."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from trainables.tables.ordering import row_hashes

ID_NAME = re.compile(r"(.*[_.:-])?(id|idx|index|uuid)|(row|record|response|item|line)_?(id|no)?")
NEARLY_ALL = 0.98
MOST_PASTES = 3
FEWEST_STEPS = 20  # from one value to the next; fewer may look regular by chance


def identifiers(
    values: pd.DataFrame, user: pd.Series, time: pd.Series | None, rating: pd.Series
) -> Iterator[str]:
    """Yield the names of row ids and of counters, among `values` in the file's order.

    A counter that follows `time` only says how far a user has got, so it may stay.
    """
    whole = values.loc[:, (values % 1 == 0).mean() >= NEARLY_ALL]
    if whole.columns.empty:
        return
    # A row that was pasted twice has its id twice.
    rows = pd.DataFrame(
        {"inputs": row_hashes(values), "user": user, "rating": rating, "time": time}
    )
    once = ~rows.duplicated()
    if once.mean() < 1 / MOST_PASTES:
        once[:] = True  # few values, which repeat by nature: once each, they would seem to count
    user, rating = user[once], rating[once]
    for name, column in whole[once].items():
        distinct = column.nunique() >= NEARLY_ALL * len(column)
        is_id = distinct and (ID_NAME.fullmatch(str(name)) or _counts(column, 0 * column))
        if is_id or (_is_counter(column, user, rating) and not _follows(column, time, user)):
            yield str(name)


def is_counter_in_words(
    cells: pd.Series, user: pd.Series, time: pd.Series | None, rating: pd.Series
) -> bool:
    """Say whether a category such as q1, q2, ... numbers each user's rows once sorted by label."""
    number = cells.str.extract(r"^[^0-9]*([0-9]{1,9})$")[0].astype(float)
    if number.isna().any() or not _counts(number, user) or _follows(number, time, user):
        return False
    along = number.sort_values().index
    return _comes_in_runs(rating[along], user[along])


def _is_counter(column: pd.Series, user: pd.Series, rating: pd.Series) -> bool:
    """Say if it shows two signs of numbering each user's rows. A dose from 1 to 20 shows one."""
    counts, rises = _counts(column, user), (column.groupby(user).diff().dropna() > 0).all()
    if counts == rises:
        return counts
    along = column.sort_values().index
    return _comes_in_runs(rating[along], user[along])


def _counts(column: pd.Series, group: pd.Series) -> bool:
    """Say whether each group's values are all different, and mostly one apart."""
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


def _comes_in_runs(rating: pd.Series, user: pd.Series) -> bool:
    """Say if a user's rating changes from row to row under half as often as if shuffled."""
    same = rating.groupby([user, rating]).transform("size") / rating.groupby(user).transform("size")
    changes = rating.groupby(user).diff().dropna() != 0
    return bool(changes.mean() < (1 - same.mean()) / 2)
