"""Which of a table's columns can be features, and their values."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from trainables.tables.cells import as_numbers, is_missing, numbers
from trainables.tables.labels import SPELLINGS, is_yes_or_no


def read_users(table: pd.DataFrame, column: str) -> pd.Series:
    """An accent may be typed as part of its letter or after it, and the name is the same."""
    return table[column].str.normalize("NFC")


def read_measures(table: pd.DataFrame, names: list[str], path: Path) -> pd.DataFrame:
    """Read numbers, or 1 and 0 for a column of yes and no in any usual spelling."""
    values, wrong = as_numbers(table, path, names)
    for name in values.columns[wrong.any(0)]:
        if not is_yes_or_no(table[name]):
            numbers(table, path, [name])  # which names the first wrong cell
        values[name] = table[name].str.lower().map(SPELLINGS).astype(float)
    return values


def unusable(table: pd.DataFrame, names: Sequence[str], path: Path) -> Iterator[tuple[str, str]]:
    """Yield the columns to leave out, each with the reason.

    One that is mostly numbers is a feature, and a stray word in it is an error.
    """
    values, wrong = as_numbers(table, path, names)
    for name in values.columns[wrong.any(0) | ~(values.max() > values.min())]:
        distinct = table[name].drop_duplicates()
        distinct = distinct[~is_missing(distinct)]
        if distinct.str.lower().nunique() < 2 or not wrong[:, values.columns.get_loc(name)].any():
            yield name, "constant or empty"
        elif values[name][distinct.index].notna().mean() <= 0.5 and not is_yes_or_no(distinct):
            yield name, "not numeric; --text would embed it"
