"""Keep a spreadsheet from running a user's text as a formula."""

import re

import pandas as pd

FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")


def safe_for_spreadsheets(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guard(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    texts = {name: table[name].map(guard) for name in table.select_dtypes(exclude="number")}
    return table.assign(**texts).rename(columns=guard)


def predictions_as_file(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return a study's predictions as their CSV file has them, with a binary label as 0 or 1."""
    if predictions["label"].dtype == bool:
        predictions = predictions.astype({"label": int})
    return safe_for_spreadsheets(predictions)


def undo_spreadsheet_guard(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell[1:]) else cell
