"""What a table's text cells mean. Work is done on all columns at once, so width costs little."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.errors import StudyError

MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?", "."]
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
COMMA_NUMBER = NUMBER.replace(r"\.", ",")
DOT_OR_THOUSANDS = r"[+-]?[1-9][0-9]{0,2}\.[0-9]{3}"
GROUPED_BY_COMMAS = r"[+-]?[1-9][0-9]{0,2}((,[0-9]{3})*|(,[0-9]{2})+),[0-9]{3}(\.[0-9]*)?"
GROUPED_BY_POINTS = r"[+-]?[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?"
SPACE, CURRENCY = "[ \u00a0\u202f]", "[$€£¥￥₹₩₽円]"
GROUPED_BY_SPACES = f"[+-]?[1-9][0-9]{{0,2}}(({SPACE}|['’])[0-9]{{3}})+([.,][0-9]*)?"
UNIT = f"^([+-]?){CURRENCY}{SPACE}?|{SPACE}?({CURRENCY}|%)$"


def end_to_end(table: pd.DataFrame) -> pd.Series:
    """Join the columns into one, each after the last."""
    columns = [cells for _, cells in table.items()] or [pd.Series(dtype="str")]
    return pd.concat(columns, ignore_index=True)


def laid_out(flat: pd.Series | np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Put values for `end_to_end(table)` back in the table's shape."""
    return np.asarray(flat).reshape(table.shape, order="F")


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(MISSING)


def as_numbers(
    table: pd.DataFrame, path: Path, columns: Sequence[str] | None = None
) -> tuple[pd.DataFrame, np.ndarray]:
    """Read the `columns` as numbers, with NaN for a missing cell or a word, and mark the words.

    They may have decimal commas, thousands separators, a currency or a percent sign. Where a column
    does not show what its commas and points mean, the rest of the table may.
    """
    chosen = table if columns is None else table[list(columns)]
    cells = end_to_end(chosen)
    plain = cells.str.fullmatch(NUMBER)
    values = _floats(cells.where(plain))
    decorated = np.zeros(len(cells), bool)
    decorated[~plain] = cells[~plain].str.contains("[0-9]")
    doubtful = laid_out(cells.str.fullmatch(DOT_OR_THOUSANDS), chosen).sum(0)
    points = laid_out(cells.str.contains(".", regex=False), chosen).sum(0)
    formatted = laid_out(decorated, chosen).any(0) | ((doubtful == points) & (points > 0))
    matrix = laid_out(values, chosen)
    if formatted.any():
        matrix[:, formatted] = _formatted_numbers(chosen.loc[:, formatted], table, path)
    matrix[~np.isfinite(matrix)] = np.nan
    empty = np.isnan(matrix).ravel(order="F")
    wrong = np.zeros(len(cells), bool)
    wrong[empty] = ~is_missing(cells[empty])
    return pd.DataFrame(matrix, chosen.index, chosen.columns), laid_out(wrong, chosen)


@dataclass(frozen=True)
class _Readings:
    """Each cell is read as a number under both conventions, and is NaN where it is none."""

    with_point: np.ndarray  # as in 1,234.5
    with_comma: np.ndarray  # as in 1.234,5
    has_comma: np.ndarray
    has_point: np.ndarray
    percent: np.ndarray

    @classmethod
    def of(cls, table: pd.DataFrame) -> "_Readings":
        cells = end_to_end(table).str.replace("−", "-")
        cells = cells.str.replace(f"^\\((.*{CURRENCY}.*|.*[.,].*)\\)$", r"-\1", regex=True)
        bare = cells.str.replace(UNIT, r"\1", regex=True)
        spaced = bare.str.fullmatch(GROUPED_BY_SPACES)
        bare = bare.mask(spaced, bare[spaced].str.replace("[^-0-9.,]", "", regex=True))
        with_point = bare.where(bare.str.fullmatch(f"({NUMBER})|({GROUPED_BY_COMMAS})"))
        with_comma = bare.where(bare.str.fullmatch(f"({COMMA_NUMBER})|({GROUPED_BY_POINTS})"))
        readings = (
            _floats(with_point.str.replace(",", "")),
            _floats(with_comma.str.replace(".", "").str.replace(",", ".")),
            bare.str.contains(",", regex=False),
            bare.str.contains(".", regex=False),
            cells.str.endswith("%"),
        )
        return cls(*(laid_out(flat, table) for flat in readings))

    @property
    def needs_point(self) -> np.ndarray:
        return np.asarray(np.isnan(self.with_comma) & ~np.isnan(self.with_point))

    @property
    def needs_comma(self) -> np.ndarray:
        return np.asarray(np.isnan(self.with_point) & ~np.isnan(self.with_comma))

    @property
    def two_ways(self) -> np.ndarray:
        """Cells such as 1,234 and 1.234 can be read in two ways."""
        both = np.isfinite(self.with_point) & np.isfinite(self.with_comma)
        return np.asarray(both & (self.with_point != self.with_comma))


def _formatted_numbers(columns: pd.DataFrame, table: pd.DataFrame, path: Path) -> np.ndarray:
    read = _Readings.of(columns)
    point, comma = read.needs_point.any(0), read.needs_comma.any(0)
    unclear = read.needs_comma & point  # both marks in one column

    # Among decimals that are never grouped, a lone 1,234 is as likely a slip.
    unclear |= read.two_ways & read.has_comma & point & ~(read.needs_point & read.has_comma).any(0)
    unclear |= read.two_ways & read.has_point & comma & ~(read.needs_comma & read.has_point).any(0)

    undecided = read.two_ways.any(0) & ~point & ~comma
    if undecided.any():
        around = _Readings.of(table)
        points, commas = around.needs_point.any(), around.needs_comma.any()
        if commas and not points:
            comma = comma | undecided
        elif commas or not points:
            # With nothing to go by, 1.036 is a decimal, unless it stands beside the likes of 999.
            hundreds = (~read.has_point & (np.abs(read.with_point) >= 100)).any(0)
            unclear |= read.two_ways & undecided & (read.has_comma | hundreds | commas)

    values = np.where(comma, read.with_comma, read.with_point)
    either = ~np.isnan(read.with_point) | ~np.isnan(read.with_comma)
    numeric = 2 * either.sum(0) > laid_out(~is_missing(end_to_end(columns)), columns).sum(0)
    cause = "its comma or point may mark decimals or thousands; save plain numbers, as 1234.5"
    _refuse_any(path, columns, unclear & numeric, cause)
    bare = either & ~read.percent & (values != 0) & (read.percent & either).any(0)
    _refuse_any(path, columns, bare & numeric, "others in its column have a percent sign")
    return np.where(read.percent, values / 100, values)


def _floats(cells: pd.Series) -> np.ndarray:
    return np.asarray(cells.astype("float64[pyarrow]").to_numpy(float, True, np.nan))


def numbers(
    table: pd.DataFrame, path: Path, columns: Sequence[str], required: bool = False
) -> pd.DataFrame:
    """Refuse a cell that is no number and, if `required`, a missing one."""
    values, wrong = as_numbers(table, path, columns)
    wrong = values.isna().to_numpy() if required else wrong
    _refuse_any(path, table[list(columns)], wrong, "a number is needed")
    return values


def filled(cells: pd.Series, path: Path) -> pd.Series:
    empty = cells[cells == ""]
    if len(empty):
        raise refusal(path, empty, "it cannot be left empty")
    return cells


def _refuse_any(path: Path, table: pd.DataFrame, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        column = wrong.any(0).argmax()
        raise refusal(path, table.iloc[wrong[:, column], column], cause)


def refusal(path: Path, cells: pd.Series, cause: str) -> StudyError:
    """Return the error that names the first of `cells`."""
    value = repr(cells.iloc[0][:40]) if cells.iloc[0] else "empty"
    return StudyError(
        f"{path}, row {cells.index[0]} after the header, column {cells.name} is {value}: {cause}"
    )
