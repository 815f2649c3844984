"""Labelled texts, their translations and any unlabelled ones, read and cleaned."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.labels.kinds import Binary, Classes, Graded, LabelKind
from trainables.tables.categories import folded
from trainables.tables.cells import filled
from trainables.tables.label_checks import refuse_codes, without_totals
from trainables.tables.label_kind import choose_kind, positive_labels
from trainables.tables.labels import (
    Scale,
    Wanted,
    checked_ratings,
    label_words,
    read_ratings,
    refuse_other_scale,
)
from trainables.tables.reading import key, read_table
from trainables.tables.spreadsheets import undo_spreadsheet_guard
from trainables.text.cleaning import clean

TRANSLATION_COLUMNS = ["text", "target_language", "translation"]
ONE_LANGUAGE = "Unspecified"


@dataclass(frozen=True)
class Columns:
    text: str = "text"
    label: str = "label"
    language: str | None = "language"
    item: str | None = None
    fold: str | None = None


@dataclass(frozen=True)
class Corpus:
    """`train` and `test` are indexed by their rows' places in the file, from 0.

    Their columns are text, label (a number) and language, and any item and fold.
    """

    name: str
    columns: Columns
    train: pd.DataFrame
    test: pd.DataFrame | None
    test_name: str | None
    translations: pd.DataFrame
    unlabelled: Sequence[str] = ()
    kind: LabelKind = field(default_factory=Graded)
    synthetic: bool = False
    notes: list[str] = field(default_factory=list)  # on how the files were read

    # A data set may have its own.
    bands: tuple[float, ...] = ()  # the edges between label bands
    held_out: tuple[str, ...] = ()  # the languages to validate on
    language_pairs: tuple[tuple[str, ...], ...] = ()  # to hold out in experiments
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)  # settings, by space


def read_corpus(
    name: str, path: Path, test: Path | None, columns: Columns, request: Request, wanted: Wanted
) -> Corpus:
    """The corpus has no translations yet. The request's frames may stand in for the files."""
    notes: list[str] = []
    headers: dict[str, str] = {}
    label, is_kept = key(columns.label), key(columns.label) in map(key, request.keep)
    cells = _read_cells(path, columns, notes, request.frame, headers)
    words = label_words(cells, label, wanted, path)
    rating = checked_ratings(cells, label, words, path, wanted, is_kept)
    kind = choose_kind(rating.to_numpy(), words, wanted, columns.label)
    if isinstance(kind, Binary):
        positive = positive_labels(cells[label], rating, words, kind)
        notes.append(f"A text is positive when {columns.label} is {positive}.")

    tested = None
    if test:
        test_columns = replace(columns, fold=None)
        test_cells = _read_cells(test, test_columns, notes, request.test_frame)
        test_rating = read_ratings(test_cells, label, words, test)
        if not is_kept and not isinstance(kind, Classes):
            refuse_codes(test_rating, test)
        if not isinstance(kind, Graded):
            classes = rating.unique().tolist() if isinstance(kind, Classes) else []
            scale = Scale(rating.min(), rating.max(), rating.nunique() == 2, words, classes)
            refuse_other_scale(test_cells[label], test_rating, scale, test)
        tested = _texts(test_cells, test_rating, test_columns, test)
    return Corpus(
        name,
        replace(columns, text=headers[key(columns.text)]),  # which a model's signature names
        _texts(cells, rating, columns, path),
        tested,
        test.name if test else None,
        pd.DataFrame(columns=TRANSLATION_COLUMNS, dtype="str"),
        _read_unlabelled(request, columns.text, notes),
        kind,
        notes=notes,
    )


def _read_cells(
    path: Path,
    columns: Columns,
    notes: list[str],
    frame: pd.DataFrame | None,
    headers: dict[str, str] | None = None,
) -> pd.DataFrame:
    needed = list(dict.fromkeys(name for name in vars(columns).values() if name))
    cells = read_table(path, needed, notes, frame, headers)
    return without_totals(cells, key(columns.text), key(columns.label), path, notes, texts=True)


def _texts(cells: pd.DataFrame, rating: pd.Series, columns: Columns, path: Path) -> pd.DataFrame:
    text = filled(cells[key(columns.text)], path).map(clean)
    texts = pd.DataFrame({"text": text, "label": rating, "language": ONE_LANGUAGE})
    if columns.language:
        texts["language"] = filled(cells[key(columns.language)], path).str.title()
    for role, column in {"item": columns.item, "fold": columns.fold}.items():
        if column:
            texts[role] = folded(filled(cells[key(column)], path))
    return texts.set_axis(texts.index - 1)


def _read_unlabelled(request: Request, column: str, notes: list[str]) -> list[str]:
    if not request.unlabelled:
        return []
    path = Path(request.unlabelled)
    texts = read_table(path, [column], notes, request.unlabelled_frame)[key(column)].map(clean)
    if (texts == "").all():
        raise StudyError(f"{path} has no text under {column}")
    return list(texts[texts != ""].unique())


def read_translations(path: Path, notes: list[str] | None = None) -> pd.DataFrame:
    """Keep one row for each text and target language, and none that has no translation yet."""
    table = read_table(path, TRANSLATION_COLUMNS, notes)[TRANSLATION_COLUMNS]
    table = table[table["translation"] != ""]
    table = table.map(lambda cell: clean(undo_spreadsheet_guard(cell)))
    table["target_language"] = filled(table["target_language"], path).str.title()
    return table.drop_duplicates(["text", "target_language"], ignore_index=True)
