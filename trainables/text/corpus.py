"""Labelled texts and their translations, read and cleaned."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from trainables.errors import StudyError
from trainables.labels.kinds import Graded, LabelKind
from trainables.tables.cells import filled, numbers
from trainables.tables.label_checks import refuse_codes, without_totals
from trainables.tables.reading import key, read_table
from trainables.tables.spreadsheets import undo_spreadsheet_guard

TRANSLATION_COLUMNS = ["text", "target_language", "translation"]
ONE_LANGUAGE = "Unspecified"


@dataclass(frozen=True)
class Columns:
    text: str = "text"
    label: str = "label"
    language: str | None = "language"


@dataclass(frozen=True)
class Corpus:
    name: str
    columns: Columns
    train: pd.DataFrame  # as `read_texts` returns it
    test: pd.DataFrame | None
    test_name: str | None
    translations: pd.DataFrame
    kind: LabelKind = field(default_factory=Graded)
    synthetic: bool = False
    notes: list[str] = field(default_factory=list)  # on how the files were read

    # A data set may have its own.
    bands: tuple[float, ...] = ()  # the edges between label bands
    held_out: tuple[str, ...] = ()  # the languages to validate on
    language_pairs: tuple[tuple[str, ...], ...] = ()  # to hold out in experiments


def read_corpus(
    name: str,
    path: Path,
    test: Path | None,
    columns: Columns,
    keep: Sequence[str] = (),
    frames: tuple[pd.DataFrame | None, pd.DataFrame | None] = (None, None),
) -> Corpus:
    """The corpus has no translations yet. The two `frames` may stand in for the two files."""
    notes: list[str] = []
    headers: dict[str, str] = {}
    train = read_texts(path, columns, keep, notes, frames[0], headers)
    tested = read_texts(test, columns, keep, notes, frames[1]) if test else None
    none = pd.DataFrame(columns=TRANSLATION_COLUMNS, dtype="str")
    columns = replace(columns, text=headers[key(columns.text)])  # which a model's signature names
    return Corpus(name, columns, train, tested, test.name if test else None, none, notes=notes)


def clean(text: str) -> str:
    """Training and prediction clean alike. Translators also leave entities such as &39;."""
    text = re.sub(r"&(\d+);", r"&#\1;", text)
    # Only whole entities: html.unescape alone would also rewrite the &copy in a link.
    return " ".join(re.sub(r"&#?\w+;", lambda match: html.unescape(match[0]), text).split())


def read_texts(
    path: Path,
    columns: Columns,
    keep: Sequence[str] = (),
    notes: list[str] | None = None,
    frame: pd.DataFrame | None = None,
    headers: dict[str, str] | None = None,
) -> pd.DataFrame:
    """Return columns text, label and language, indexed by the rows' places in the file, from 0.

    What the user should know is added to `notes`.
    """
    notes, label = [] if notes is None else notes, key(columns.label)
    table = read_table(
        path, [name for name in vars(columns).values() if name], notes, frame, headers
    )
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
    return texts.set_axis(texts.index - 1)


def read_translations(path: Path, notes: list[str] | None = None) -> pd.DataFrame:
    """Keep one row for each text and target language, and none that has no translation yet."""
    table = read_table(path, TRANSLATION_COLUMNS, notes)[TRANSLATION_COLUMNS]
    table = table[table["translation"] != ""]
    table = table.map(lambda cell: clean(undo_spreadsheet_guard(cell)))
    table["target_language"] = filled(table["target_language"], path).str.title()
    return table.drop_duplicates(["text", "target_language"], ignore_index=True)
