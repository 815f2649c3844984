"""What a table's text cells mean. Work is done on all columns at once, so width costs little."""

from pathlib import Path

import numpy as np
import pandas as pd

from trainables.errors import StudyError

MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "-", "?", "."]
NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
WITH_COMMA = r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?"


def end_to_end(table: pd.DataFrame) -> pd.Series:
    """One column after another."""
    columns = [cells for _, cells in table.items()] or [pd.Series(dtype="str")]
    return pd.concat(columns, ignore_index=True)


def laid_out(flat: pd.Series | np.ndarray, table: pd.DataFrame) -> np.ndarray:
    """Values for `end_to_end(table)`, in the table's shape."""
    return np.asarray(flat).reshape(table.shape, order="F")


def is_missing(cells: pd.Series) -> pd.Series:
    return cells.str.lower().isin(MISSING)


def as_numbers(table: pd.DataFrame, path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """NaN where a cell is missing or no number, and a mask of the latter.

    A column may use decimal commas.
    """
    cells = end_to_end(table)
    plain = cells.str.fullmatch(NUMBER)
    if cells[~plain].str.fullmatch(WITH_COMMA).any():
        commas = cells.str.fullmatch(WITH_COMMA)
        _check_commas(table, cells, laid_out(commas, table), path)
        cells, plain = cells.str.replace(",", "."), plain | commas
    values = cells.where(plain).astype("float64[pyarrow]").to_numpy(float, True, np.nan)
    wrong = ~np.isfinite(values)
    values[wrong] = np.nan
    wrong[wrong] = ~is_missing(cells[wrong])
    return pd.DataFrame(laid_out(values, table), table.index, table.columns), laid_out(wrong, table)


def _check_commas(table: pd.DataFrame, cells: pd.Series, commas: np.ndarray, path: Path) -> None:
    thousands = laid_out(cells.str.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}"), table)
    points = laid_out(cells.str.contains(r"[0-9]\.[0-9]"), table)
    unclear = (thousands == commas).all(0) | points.any(0)
    cause = "its comma may mark decimals or thousands; save plain numbers, as 1234.5"
    _refuse_any(path, table, commas & unclear, cause)


def numbers(table: pd.DataFrame, path: Path, required: bool = False) -> pd.DataFrame:
    """Refuses a cell that is no number and, if `required`, a missing one."""
    values, wrong = as_numbers(table, path)
    _refuse_any(path, table, values.isna().to_numpy() if required else wrong, "a number is needed")
    return values


def filled(cells: pd.Series, path: Path) -> pd.Series:
    if len(empty := cells[cells == ""]):
        raise refusal(path, empty, "it cannot be left empty")
    return cells


def _refuse_any(path: Path, table: pd.DataFrame, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        column = wrong.any(0).argmax()
        raise refusal(path, table.iloc[wrong[:, column], column], cause)


def refusal(path: Path, cells: pd.Series, cause: str) -> StudyError:
    """About the first of `cells`."""
    value = repr(cells.iloc[0][:40]) if cells.iloc[0] else "empty"
    return StudyError(
        f"{path}, row {cells.index[0]} after the header, column {cells.name} is {value}: {cause}"
    )
