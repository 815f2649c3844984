"""A user's own table as a corpus, cleared of whatever would raise a score for no good reason."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.labels.kinds import Binary
from trainables.people.data.corpus import Columns, Corpus
from trainables.people.data.table_features import find_features
from trainables.people.data.table_rows import (
    FileRows,
    as_corpus,
    in_order_without_copies,
    read_rows,
)
from trainables.people.data.tested_users import read_tested_users
from trainables.people.settings import Settings
from trainables.tables.cells import filled, refusal
from trainables.tables.label_kind import choose_kind, positive_labels
from trainables.tables.leakage import refuse_leakage
from trainables.tables.likeness import Likeness, shared_between_users
from trainables.tables.reading import key
from trainables.tables.repeats import copying_users


def load_table(request: Request, name: str, settings: Settings) -> tuple[Corpus, Corpus | None]:
    """Return the corpus, and the --test file's."""
    assert request.user and request.label
    path, keep = Path(request.dataset), list(map(key, request.keep))
    columns = Columns(request.user, request.label, request.order, request.item)
    named = _columns_with_roles(request)
    needed = [*named, *request.category, *request.keep]
    rows = read_rows(path, request.frame, columns, needed, keep, settings.wanted_label)
    kind = choose_kind(rows.rating.to_numpy(), rows.words, settings.wanted_label, columns.label)
    if isinstance(kind, Binary):
        positive = positive_labels(rows.cells[key(columns.label)], rows.rating, rows.words, kind)
        rows.notes.append(f"A row is positive when {columns.label} is {positive}.")

    blocks, inputs = find_features(rows, request, named, keep, settings.rolling)
    inputs, alike = in_order_without_copies(rows, inputs, request.seed)
    corpus = as_corpus(name, rows, inputs, kind, blocks, columns)
    corpus = replace(
        corpus,
        items=alike.item,
        kin=None if key(columns.user) in keep else _kin(corpus, alike, rows.notes),
        folds=_folds(rows, request.fold).loc[inputs.index].to_numpy(str) if request.fold else None,
    )
    rows.notes.extend(_on_items(corpus, alike))
    checked = inputs.drop(columns=[block.columns[0] for block in blocks if block.optional])
    kept = [*keep, *request.keep]
    rows.notes.extend(
        refuse_leakage(checked, kind, corpus.label, corpus.user, alike.item, columns.order, kept)
    )
    corpus = replace(corpus, notes=tuple(rows.notes))
    return corpus, read_tested_users(request, corpus, keep) if request.test else None


def _columns_with_roles(request: Request) -> list[str]:
    """An item may be its text, or the order. Either may be ignored, and is then no feature."""
    roles = {
        "user": [request.user],
        "label": [request.label],
        "order": [request.order],
        "item": [request.item],
        "fold": [request.fold],
        "text": request.text,
        "ignore": request.ignore,
        "category": request.category,
    }
    allowed = [{"item", other} for other in ("text", "order", "ignore", "category")]
    allowed.append({"order", "ignore"})
    given: dict[str, list[str]] = {}
    for role, names in roles.items():
        for name in filter(None, names):
            if any({role, other} not in allowed for other in given.get(key(name), [])):
                raise StudyError(f"the column {name} is given two roles")
            given.setdefault(key(name), []).append(role)
    del roles["category"]
    return [name for names in roles.values() for name in names if name]


def _on_items(corpus: Corpus, alike: Likeness) -> list[str]:
    if alike.item is not None:
        shared = shared_between_users(alike.item, corpus.user)
        return [
            f"Users rate the same items: {shared.mean():.0%} of the rows match another user's "
            f"({alike.item_columns}). A model can remember an item, so there is "
            "also a score on new items."
        ]
    if corpus.columns.item:
        return [f"Too few values of {corpus.columns.item} are shared for a score on new items."]
    return []


def _kin(corpus: Corpus, alike: Likeness, notes: list[str]) -> np.ndarray:
    kin = copying_users(corpus.user, corpus.rating, alike)
    groups = pd.Series(corpus.user).groupby(kin).unique()
    if copies := [" = ".join(names) for names in groups if len(names) > 1]:
        notes.append(
            "These users repeat one another's rows and labels, so each group stays in one fold: "
            f"{listed(copies, 10)}."
        )
    return kin


def _folds(rows: FileRows, column: str) -> pd.Series:
    cells = filled(rows.cells[key(column)], rows.path)
    moved = cells[cells != cells.groupby(rows.user).transform("first")]
    if len(moved):
        raise refusal(rows.path, moved, "its user is in another fold too")
    return cells
