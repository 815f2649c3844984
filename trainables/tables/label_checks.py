"""Values in a label column that are nobody's rating: codes for "no answer", and totals."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.errors import StudyError
from trainables.tables.cells import as_numbers, refusal

CODE = re.compile(r"-?(9+[6-9]|77+|88+|66+)|[89]|-[1-9]")  # as surveys write "no answer"
FEW_VALUES = 20  # a rating scale has no more
TOTAL = (
    r"((grand|sub|overall) ?)?(totals?|sum|mean|average|avg|median|count|summe|gesamt|ergebnis"
    r"|mittelwert|totale|totaal|moyenne|promedio|合計|総計|小計|平均|总计|合计|합계):?"
)


def without_totals(
    table: pd.DataFrame, names: str, label: str, path: Path, notes: list[str], texts: bool = False
) -> pd.DataFrame:
    """Leave out rows that sum up the others. `names` is the column of users, or of `texts`.

    Such a row has a name of its own. That is a word for a total, or ends in one as a subtotal's
    does, or in the last row holds one. Or else its label is the sum of all the rest. A text such as
    "mean" may be a real one, so it counts only as the last.
    """
    cells, values = table[names], as_numbers(table, path, [label])[0][label]
    alone = ~cells.duplicated(keep=False)
    named = cells.str.fullmatch(TOTAL, case=False)
    if texts:
        named &= table.index == table.index[-1]
    else:
        owner = cells.str.replace(f"(?i) {TOTAL}$", "", regex=True)
        named.iloc[-1] |= bool(re.search(rf"(?i)\b{TOTAL}\b", cells.iloc[-1]))
        named |= (owner != cells) & owner.isin(cells)
    others = values[~(named & alone)]
    is_sum = np.isclose(2 * values, others.sum()) & (values.abs() > 2 * values.abs().median())
    is_sum &= (values != 0).sum() > 2
    totals = (named & alone) | (is_sum & (alone | (cells == "")))
    if totals.any():
        rows = [f"{row} ({name[:30] or 'no name'})" for row, name in cells[totals].items()]
        notes.append(f"Left out of {path.name}, as a row of totals: row {listed(rows, 5)}.")
    if totals.all():
        raise StudyError(f"{path} has no rows but totals")
    return table[~totals]


def refuse_codes(label: pd.Series, path: Path) -> None:
    values = np.unique(label)
    if codes := codes_among(values):
        rows = label.index[label.isin(codes)].sort_values()
        rest = np.setdiff1d(values, codes)
        raise StudyError(
            f"{path}: {label.name} runs from {rest[0]:g} to {rest[-1]:g}, but is "
            f"{' or '.join(f'{code:g}' for code in codes)} in {len(rows):,} of its rows "
            f"({listed(rows, 5)}). If that means no answer, remove those rows. If it is a real "
            f"rating, add --keep {label.name}."
        )


def refuse_a_slip(cells: pd.Series, rating: pd.Series, path: Path) -> None:
    """A stray value or two should not turn a binary label into another kind."""
    once = ~rating.duplicated(keep=False)
    usual = cells[~once & ~rating.duplicated()]
    if len(usual) == 2 and 0 < once.sum() <= 2 and len(cells) >= FEW_VALUES:
        raise refusal(
            path,
            cells[once],
            f"nearly every other label is {' or '.join(usual)}. If it is no slip, add "
            "--set label=graded or --set label=classes",
        )


def codes_among(values: np.ndarray) -> list[float]:
    """Return those of the distinct, sorted `values` that stand apart, as 99 does from 1 to 5."""
    if len(values) < 3 or -values[0] == values[-1] <= 10:  # such as -3 to 3, perhaps with no 0
        return []
    return [*_codes_above(values, 1), *_codes_above(values, -1)]


def _codes_above(values: np.ndarray, sign: int) -> list[float]:
    """Look at three values at the top of the scale or, with a `sign` of -1, at the bottom."""
    ordered = np.sort(sign * values)
    for count in (3, 2, 1):
        rest, ends = ordered[:-count], ordered[-count:]
        if len(rest) < 2:
            continue
        gap, span = ends[0] - rest[-1], rest[-1] - rest[0]
        # The first step is left out, since the other end may have a code too.
        step = np.diff(rest[1:] if len(rest) > 2 else rest).max()
        if len(rest) > FEW_VALUES:
            step = max(step, span / 10)  # a fine scale's tail has gaps of its own
        usual = all(CODE.fullmatch(f"{sign * end:.12g}") for end in ends)
        far = 3 <= len(rest) <= FEW_VALUES and gap > 3 * span
        if far or (usual and gap >= 2 * step):
            return [float(sign * end) for end in ends]
    return []
