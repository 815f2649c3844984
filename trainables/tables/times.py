"""A column that orders rows: numbers, dates or times of day, as numbers that sort the same way."""

import warnings
from pathlib import Path

import pandas as pd

from trainables.tables.cells import as_numbers, refusal

CLOCK = r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*([AaPp])?(?:\.?[Mm]\.?)?"
YEAR_LAST = r"^([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b"
TWO_WAYS = "its day or its month may come first; save dates as 2024-01-31"
NAMES_A_YEAR = r"\b[0-9]{4}\b|^[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}\b"


def read_times(
    table: pd.DataFrame, column: str, path: Path, day_first: bool | None = None
) -> pd.Series:
    """An empty cell is NaN. Any other that cannot be placed is refused."""
    cells = table[column][table[column] != ""]
    times = as_numbers(table, path, [column])[0][column][cells.index]
    if times.isna().mean() > 0.5:
        clock = cells.str.fullmatch(CLOCK).mean() > 0.5
        times = (
            clock_seconds(cells) if clock else _dates(cells, path, day_first).rank(method="dense")
        )
    wrong = cells[times.isna()]
    if len(wrong):
        cause = "order takes numbers, dates such as 2024-01-31 14:05, or times of day"
        raise refusal(path, wrong, cause)
    return times.reindex(table.index)


def clock_seconds(cells: pd.Series) -> pd.Series:
    parts = cells.str.extract(f"^{CLOCK}$")
    hours, minutes, seconds = (parts[k].astype(float) for k in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3].str.lower() == "p"))
    return 3600 * hours + 60 * minutes + seconds.fillna(0)


def day_comes_first(cells: pd.Series, usually: bool | None = None) -> bool | None:
    """The whole column settles how 01/02/2024 is read. Failing that, it is read as `usually`.

    A column with dates of both forms gives None.
    """
    parts = cells.str.extract(YEAR_LAST).dropna()
    first, second = (parts[k].astype(float) for k in (0, 2))
    if (second > 12).any():
        return None if (first > 12).any() else False
    if (first > 12).any() or (len(parts) and (parts[1] == ".").all()):  # nobody writes 01.31.2024
        return True
    return usually


def read_in_two_ways(cells: pd.Series) -> pd.Series:
    """Return the cells whose meaning depends on whether the day comes first."""
    parts = cells.str.extract(YEAR_LAST).dropna()
    return cells[parts.index[parts[0].astype(int) != parts[2].astype(int)]]


def parse_dates(cells: pd.Series, day_first: bool) -> pd.Series:
    """A cell that is no date with a year is NaT. `day_first` applies where the year comes last."""
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    year_last = cells.str.match(YEAR_LAST)
    others = dates.isna() & ~year_last & cells.str.contains(NAMES_A_YEAR)
    dates[year_last] = _parsed(cells[year_last], day_first).dt.as_unit("us")
    dates[others] = _parsed(cells[others], day_first=False).dt.as_unit("us")
    return dates


def _dates(cells: pd.Series, path: Path, day_first: bool | None) -> pd.Series:
    """A date that may be read in two ways is refused only where that changes the order."""
    day_first = day_comes_first(cells, day_first)
    if day_first is not None:
        return parse_dates(cells, day_first)
    month_first = cells.str.extract(YEAR_LAST)[2].astype(float) > 12
    if month_first.any():
        raise refusal(path, cells[month_first], "other dates in its column have the day first")
    dates = parse_dates(cells, day_first=True)
    if read_in_two_ways(cells).empty:
        return dates
    unclear = cells[(dates.rank() != parse_dates(cells, day_first=False).rank()) & dates.notna()]
    if len(unclear):
        raise refusal(path, unclear, TWO_WAYS)
    return dates


def _parsed(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # of time zones by name
        return pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
