"""What each of a table's columns holds: numbers, a category, dates, or nothing of use."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from trainables.tables.categories import level_numbers, read_category, shared_levels
from trainables.tables.cells import as_numbers, is_missing, numbers, refusal
from trainables.tables.dates import DateFormat, find_format, looks_like_dates
from trainables.tables.labels import SPELLINGS, is_yes_or_no

LONGEST_NAME = 50  # characters, on average. Longer values are texts
SHARED = 0.25  # of a category's filled cells, the least share that another user has too

CONSTANT = "constant or empty"
FREE_TEXT = "free text or ids; --text would embed it, and --category would use its values"
UNCLEAR_DATES = "dates that cannot all be read in one way; save them as 2024-01-31 14:05"
UNSHARED = "no two users have the same value"


@dataclass
class ColumnTypes:
    numbers: list[str] = field(default_factory=list)
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)  # with their levels
    dates: dict[str, DateFormat] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)  # with the reason

    def add_category(self, cells: pd.Series, user: pd.Series, by_request: bool) -> None:
        name, levels = str(cells.name), shared_levels(cells, user)
        names = read_category(cells, levels)
        written = ~is_missing(cells).to_numpy()
        is_shared = level_numbers(names, levels)[written] >= 0
        if names.nunique() < 2:
            self.left_out[name] = CONSTANT
        elif not by_request and (
            cells[written].str.len().mean() > LONGEST_NAME
            or is_shared.sum() < SHARED * len(is_shared)
        ):
            self.left_out[name] = FREE_TEXT
        elif not is_shared.any():
            self.left_out[name] = UNSHARED
        else:
            self.categories[name] = levels

    def add_dates(self, cells: pd.Series) -> None:
        if form := find_format(cells, with_date=True):
            self.dates[str(cells.name)] = form
        else:
            self.left_out[str(cells.name)] = UNCLEAR_DATES


def column_types(
    table: pd.DataFrame,
    names: Sequence[str],
    user: pd.Series,
    categories: Collection[str],
    path: Path,
) -> ColumnTypes:
    """Sort the columns `names`. Those in `categories` are categories, whatever they hold."""
    types = ColumnTypes()
    values, wrong = as_numbers(table, path, [name for name in names if name not in categories])
    has_words = pd.Series(wrong.any(0), values.columns)
    varies, has_gaps = values.max() > values.min(), values.isna().any() & values.notna().any()
    for name in names:
        if name in categories:
            types.add_category(table[name], user, by_request=True)
        elif has_words[name]:
            _add_words(types, table[name], values[name], user, path)
        elif varies[name] or has_gaps[name]:  # a box that is ticked or left empty says something
            types.numbers.append(name)
        else:
            types.left_out[name] = CONSTANT
    return types


def _add_words(
    types: ColumnTypes, cells: pd.Series, values: pd.Series, user: pd.Series, path: Path
) -> None:
    """`values` has the cells that are numbers. Among mostly numbers, a stray word is an error."""
    distinct = cells.drop_duplicates()
    if read_category(distinct).nunique() < 2:
        types.left_out[str(cells.name)] = CONSTANT
    elif is_yes_or_no(distinct):
        types.numbers.append(str(cells.name))
    elif values[distinct.index[~is_missing(distinct)]].notna().mean() > 0.5:
        cause = f"a number is needed. If its values are names, add --category {cells.name}"
        raise refusal(path, cells[values.isna() & ~is_missing(cells)], cause)
    elif looks_like_dates(cells):
        types.add_dates(cells)
    else:
        types.add_category(cells, user, by_request=False)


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
