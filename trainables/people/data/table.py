"""A user's own table as a corpus, cleared of whatever would raise a score for no good reason."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.labels.kinds import Binary
from trainables.people.data.corpus import Block, Columns, Corpus
from trainables.people.data.inputs import read_inputs
from trainables.people.data.table_rows import (
    FileRows,
    as_corpus,
    in_order_without_copies,
    read_rows,
)
from trainables.people.data.tested_users import read_tested_users
from trainables.people.settings import Settings
from trainables.tables.cells import filled, refusal
from trainables.tables.columns import unusable
from trainables.tables.identifiers import identifiers
from trainables.tables.labels import choose_threshold
from trainables.tables.leakage import refuse_leakage
from trainables.tables.likeness import Likeness, shared_between_users
from trainables.tables.reading import key
from trainables.tables.repeats import copying_users

AN_ID = "an id or a counter; --keep would use it"


def load_table(request: Request, name: str, settings: Settings) -> tuple[Corpus, Corpus | None]:
    """Return the corpus, and the --test file's."""
    assert request.user and request.label
    path, columns = Path(request.dataset), Columns(request.user, request.label, request.order)
    roles = [role for role in (*vars(columns).values(), request.fold, *request.text) if role]
    named, keep = [*roles, *request.ignore], list(map(key, request.keep))
    keys = list(map(key, named))
    if twice := [column for column in named if keys.count(key(column)) > 1]:
        raise StudyError(f"the column {twice[0]} is given two roles")
    rows = read_rows(path, columns, [*named, *request.keep], keep, settings.positive_label)
    threshold = choose_threshold(rows.rating, settings.threshold, path)
    rows.notes.append(f"A row is positive when {columns.label} is {_positive(rows, threshold)}.")

    blocks, inputs = _features(rows, request, named, keep)
    inputs, alike = in_order_without_copies(rows, inputs, request.seed)
    corpus = as_corpus(name, rows, inputs, Binary(threshold), blocks, columns)
    corpus = replace(
        corpus,
        items=alike.item,
        kin=None if key(columns.user) in keep else _kin(corpus, alike, rows.notes),
        folds=_folds(rows, request.fold).loc[inputs.index].to_numpy(str) if request.fold else None,
    )
    if alike.item is not None:
        shared = shared_between_users(alike.item, corpus.user)
        rows.notes.append(
            f"Users rate the same items: {shared.mean():.0%} of the rows match another user's "
            f"({alike.item_columns}). A model can remember an item, so there is "
            "also a score on new items."
        )
    is_high, kept = corpus.kind.is_high(corpus.label), [*keep, *request.keep]
    rows.notes.extend(refuse_leakage(inputs, is_high, corpus.user, alike.item, columns.order, kept))
    corpus = replace(corpus, notes=tuple(rows.notes))
    return corpus, read_tested_users(request, corpus, keep) if request.test else None


def _features(
    rows: FileRows, request: Request, named: Sequence[str], keep: Sequence[str]
) -> tuple[list[Block], pd.DataFrame]:
    """Return the blocks and their values. Note what is used, and what is left out and why."""
    rest = list(rows.cells.columns.drop(list(map(key, named))))
    left_out = dict(unusable(rows.cells, rest, rows.path))
    candidates = Block("numeric", tuple(name for name in rest if name not in left_out))
    numbers = read_inputs(rows.cells, [candidates], rows.path)
    for name in identifiers(numbers, rows.user, rows.time if request.order else None, rows.rating):
        if name not in keep:
            left_out[name] = AN_ID
    left_out |= dict.fromkeys(request.ignore, "--ignore")

    features = tuple(name for name in rest if name not in left_out)
    texts = [Block(key(name), (key(name),), text=True) for name in request.text]
    reasons = [
        f"Left out ({reason}): {listed([name for name in left_out if left_out[name] == reason])}."
        for reason in dict.fromkeys(left_out.values())
    ]
    if not features and not texts:
        problem = f"{rows.path} has no numeric column that varies, and no --text column."
        raise StudyError(" ".join([problem, *reasons]))
    numbers = numbers[list(features)]
    if features:
        rows.notes.append(f"Features: {listed(features)}.")
    rows.notes.extend(reasons)
    if gaps := int(numbers.isna().to_numpy().sum()):
        rows.notes.append(f"{gaps:,} missing cells take their column's median.")
    blocks = [Block("numeric", features), *texts] if features else texts
    return blocks, pd.concat([numbers, rows.cells[list(map(key, request.text))]], axis=1)


def _kin(corpus: Corpus, alike: Likeness, notes: list[str]) -> np.ndarray:
    kin = copying_users(corpus.user, corpus.rating, alike)
    groups = pd.Series(corpus.user).groupby(kin).unique()
    if copies := [" = ".join(names) for names in groups if len(names) > 1]:
        notes.append(
            "These users repeat one another's rows and labels, so each group stays in one fold: "
            f"{listed(copies, 10)}."
        )
    return kin


def _positive(rows: FileRows, threshold: float) -> str:
    if rows.rating.nunique() > 2:
        return f"{threshold:g} or more"
    spelt = " or ".join(rows.cells[rows.rating.name][rows.rating >= threshold].unique())
    return f"{spelt} (see --set positive_label)" if rows.words else spelt


def _folds(rows: FileRows, column: str) -> pd.Series:
    cells = filled(rows.cells[key(column)], rows.path)
    moved = cells[cells != cells.groupby(rows.user).transform("first")]
    if len(moved):
        raise refusal(rows.path, moved, "its user is in another fold too")
    return cells
