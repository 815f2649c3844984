"""The public tables of people's ratings that scores are measured on: see docs/results.md."""

from pathlib import Path
from typing import Any

import pandas as pd

from trainables.errors import StudyError

# Their scores are averaged. wesad, whose label is three classes, is scored apart.
AVERAGED = (
    *("aggression", "chords", "esm_stress", "essays"),
    *("music", "offensiveness", "studentlife", "thermal"),
)
NAMES = (*AVERAGED, "wesad")


def read(data: Path | None, name: str) -> pd.DataFrame:
    """Return a table with a label of numbers, so that every peer can be scored by r."""
    if data is None or not (data / "people" / f"{name}.csv").is_file():
        raise StudyError(f"this needs --data DIR, with DIR/people/{name}.csv")
    table = pd.read_csv(data / "people" / f"{name}.csv", keep_default_na=False, na_values=[""])
    if name == "music":
        table["label"] = table["label"].str.startswith("positive").astype(int)
    if name == "wesad":
        table["label"] = (table["label"] == "stress").astype(int)
    return table


def roles(table: pd.DataFrame) -> dict[str, Any]:
    """Return the options of a study of it. Each such column is named for its role."""
    named = {role: role for role in ("order", "item", "text", "fold") if role in table}
    return {"user": "person", "label": "label", **named}
