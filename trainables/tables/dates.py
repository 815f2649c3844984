"""Dates and times of day as features: the hour, the weekday, the season and the date itself."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.tables.cells import is_missing, refusal
from trainables.tables.times import (
    CLOCK,
    TWO_WAYS,
    YEAR_LAST,
    clock_seconds,
    day_comes_first,
    parse_dates,
    read_in_two_ways,
)

WEEKDAY = "weekday"  # the one part that is a category
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    "january february march april may june july august september sept october november december"
)
MONTH = rf"(?i)\b(?:{'|'.join(f'{name}|{name[:3]}' for name in MONTHS.split())})\b.*[0-9]{{2}}"
YEAR_FIRST = r"^[12][0-9]{3}[-/.][0-9]{1,2}\b"
ZONE = r"(:[0-9]{2}(?:\.[0-9]+)?) ?(?:Z|UTC|[+-][0-9]{2}(?::?[0-9]{2})?)$"
LONGEST = 40  # characters of a date
EPOCH, DAY = pd.Timestamp("2020-01-01"), pd.Timedelta(days=1)


@dataclass(frozen=True)
class DateFormat:
    """A model keeps this, since a few new rows may not show how their dates are written."""

    clock: bool  # times of day alone
    day_first: bool | None  # None if no date showed it
    parts: tuple[str, ...]  # those of `date_parts` that the study's table could tell anything of


def looks_like_dates(cells: pd.Series) -> bool:
    written = cells[~is_missing(cells)]
    dated = written.str.fullmatch(CLOCK) | written.str.match(YEAR_LAST)
    dated |= written.str.match(YEAR_FIRST) | written.str.contains(MONTH)
    return bool((dated & (written.str.len() <= LONGEST)).mean() > 0.9)


def find_format(cells: pd.Series, with_date: bool) -> DateFormat | None:
    """Return None unless the whole column can be read, and in one way alone."""
    written = cells[~is_missing(cells)]
    clock, day_first = bool(written.str.fullmatch(CLOCK).all()), day_comes_first(written)
    if day_first is None and len(read_in_two_ways(written)):
        return None
    moments = _moments(written, clock, bool(day_first))
    if moments.isna().any():
        return None
    days = (moments.max() - moments.min()) / DAY
    parts = []
    if (moments - moments.dt.normalize()).nunique() > 1:
        parts += ["hour_sine", "hour_cosine"]
    if not clock and days >= 7:
        parts.append(WEEKDAY)
    if not clock and days >= 365:
        parts += ["season_sine", "season_cosine"]
    if with_date and (days >= 1 or not parts):
        parts.append("days")
    return DateFormat(clock, day_first, tuple(parts))


def read_dates(cells: pd.Series, form: DateFormat, path: Path) -> pd.Series:
    """A missing cell is NaT."""
    written = cells[~is_missing(cells)]
    day_first = day_comes_first(written, form.day_first)
    if day_first is None and len(unclear := read_in_two_ways(written)):
        raise refusal(path, unclear, TWO_WAYS)
    moments = _moments(written, form.clock, bool(day_first))
    if moments.isna().any():
        like = "a time of day, such as 14:05" if form.clock else "a date, such as 2024-01-31 14:05"
        raise refusal(path, written[moments.isna()], f"{like}, is needed")
    return moments.reindex(cells.index)


def date_parts(moments: pd.Series, form: DateFormat) -> np.ndarray:
    """Return (rows, parts). An hour or a season is a point on a circle, so that its ends meet."""
    hour = 2 * np.pi * (moments - moments.dt.normalize()) / DAY
    season = 2 * np.pi * moments.dt.day_of_year / 365.25
    parts = {
        "hour_sine": np.sin(hour),
        "hour_cosine": np.cos(hour),
        WEEKDAY: moments.dt.day_of_week,
        "season_sine": np.sin(season),
        "season_cosine": np.cos(season),
        "days": (moments - EPOCH) / DAY,
    }
    return np.asarray(pd.DataFrame(parts)[list(form.parts)].round(6).to_numpy(float))


def _moments(cells: pd.Series, clock: bool, day_first: bool) -> pd.Series:
    """Time zones are dropped: what matters to a person is the time on their own clock."""
    if clock:
        moments = EPOCH + pd.to_timedelta(clock_seconds(cells), unit="s")
    else:
        local = cells.str.replace(ZONE, r"\1", regex=True)
        moments = parse_dates(local, day_first).dt.tz_localize(None)
    return moments.astype("datetime64[ms]")
