"""Labelled texts and their translations, read and cleaned."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.tables import undo_spreadsheet_guard
from trainables.cells import filled, numbers
from trainables.errors import StudyError
from trainables.label_checks import refuse_codes, without_totals
from trainables.reading import key, read_table

TRANSLATION_COLUMNS = ["text", "target_language", "translation"]
ONE_LANGUAGE = "Unspecified"


@dataclass(frozen=True)
class Columns:
    text: str = "text"
    label: str = "label"
    language: str | None = "language"


def clean(text: str) -> str:
    """The same for training and prediction. Translators also leave entities such as &39;."""
    text = re.sub(r"&(\d+);", r"&#\1;", text)
    # Only whole entities: html.unescape alone would also rewrite the &copy in a link.
    return " ".join(re.sub(r"&#?\w+;", lambda found: html.unescape(found[0]), text).split())


def read_texts(
    path: Path, columns: Columns, keep: Sequence[str] = (), notes: list[str] | None = None
) -> pd.DataFrame:
    """Columns text, label and language. What the user should know is added to `notes`."""
    notes, label = [] if notes is None else notes, key(columns.label)
    table = read_table(path, [name for name in vars(columns).values() if name], notes)
    table = without_totals(table, key(columns.text), label, path, notes, texts=True)
    texts = pd.DataFrame(
        {
            "text": filled(table[key(columns.text)], path).map(clean),
            "label": numbers(table, path, [label], required=True)[label],
            "language": filled(table[key(columns.language)], path).str.title()
            if columns.language
            else ONE_LANGUAGE,
        }
    )
    if texts["label"].nunique() < 2:
        raise StudyError(
            f"{path}: every {columns.label} is the same, so nothing correlates with it"
        )
    if label not in map(key, keep):
        refuse_codes(texts["label"].rename(label), path)
    return texts.reset_index(drop=True)


def read_translations(path: Path, notes: list[str] | None = None) -> pd.DataFrame:
    """One row for each text and target language. A row with no translation yet is left out."""
    table = read_table(path, TRANSLATION_COLUMNS, notes)[TRANSLATION_COLUMNS]
    table = table[table["translation"] != ""]
    table = table.map(lambda cell: clean(undo_spreadsheet_guard(cell)))
    table["target_language"] = filled(table["target_language"], path).str.title()
    return table.drop_duplicates(["text", "target_language"], ignore_index=True)


def find_mint(data: Path | None) -> Path:
    """MINT's training file: `data` itself, or train.csv in it or in its folder mint."""
    if data is None:
        raise StudyError(
            "MINT cannot be downloaded for you. Get train.csv from "
            "https://sites.google.com/umich.edu/semeval-2023-tweet-intimacy and name it in --data."
        )
    for path in (data, data / "mint" / "train.csv", data / "train.csv"):
        if path.is_file():
            return path
    raise StudyError(f"{data} is no file, and holds neither train.csv nor mint/train.csv")
