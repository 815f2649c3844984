"""A column that orders rows: numbers, dates or times of day, as numbers that sort the same way."""

import warnings
from pathlib import Path

import pandas as pd

from trainables.tables.cells import as_numbers, refusal

CLOCK = r"([0-9]{1,3}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?\s*([AaPp])?(?:\.?[Mm]\.?)?"
YEAR_LAST = r"^([0-9]{1,2})([-/.])([0-9]{1,2})[-/.]([0-9]{4}|[0-9]{2})\b"
NAMES_A_YEAR = r"\b[0-9]{4}\b|^[0-9]{1,2}[- ][A-Za-z]{3,9}[- ][0-9]{2}\b"


def read_times(table: pd.DataFrame, column: str, path: Path) -> pd.Series:
    """An empty cell is NaN. Any other that cannot be placed is refused."""
    cells = table[column][table[column] != ""]
    times = as_numbers(table, path, [column])[0][column][cells.index]
    if times.isna().mean() > 0.5:
        clock = cells.str.fullmatch(CLOCK).mean() > 0.5
        times = _seconds(cells) if clock else _dates(cells, path).rank(method="dense")
    wrong = cells[times.isna()]
    if len(wrong):
        cause = "order takes numbers, dates such as 2024-01-31 14:05, or times of day"
        raise refusal(path, wrong, cause)
    return times.reindex(table.index)


def _seconds(cells: pd.Series) -> pd.Series:
    parts = cells.str.extract(f"^{CLOCK}$")
    hours, minutes, seconds = (parts[k].astype(float) for k in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3].str.lower() == "p"))
    return 3600 * hours + 60 * minutes + seconds.fillna(0)


def _dates(cells: pd.Series, path: Path) -> pd.Series:
    """Whether the day or the month comes first is settled by the whole column."""
    parts = cells.str.extract(YEAR_LAST)
    if parts[0].notna().mean() <= 0.5:
        dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        if dates.notna().all():
            return dates
        return _parsed(cells.where(cells.str.contains(NAMES_A_YEAR) & parts[0].isna()), False)
    dated, first, second = cells.where(parts[0].notna()), *(parts[k].astype(float) for k in (0, 2))
    if (first > 12).any() and (second > 12).any():
        raise refusal(path, cells[second > 12], "other dates in its column have the day first")
    if (second > 12).any():
        return _parsed(dated, day_first=False)
    day_first = _parsed(dated, day_first=True)
    if (first > 12).any() or (parts[1] == ".").all():  # nobody writes 01.31.2024
        return day_first
    moved = day_first.rank() != _parsed(dated, day_first=False).rank()
    unclear = cells[moved & day_first.notna()]
    if len(unclear):
        cause = "its day or its month may come first; save dates as 2024-01-31"
        raise refusal(path, unclear, cause)
    return day_first


def _parsed(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):  # of time zones by name
        return pd.to_datetime(cells, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
