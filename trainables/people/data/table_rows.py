"""The rows of a user's file: whose they are, their order and their ratings, with no copies."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trainables.core.names import listed
from trainables.errors import StudyError
from trainables.labels.kinds import LabelKind
from trainables.people.data.corpus import Block, Columns, Corpus
from trainables.tables.cells import filled
from trainables.tables.columns import read_users
from trainables.tables.label_checks import without_totals
from trainables.tables.labels import Wanted, checked_ratings, label_words
from trainables.tables.likeness import Likeness
from trainables.tables.ordering import time_order
from trainables.tables.reading import key, read_table
from trainables.tables.repeats import copied_rows
from trainables.tables.times import read_times

MOST = 10_000  # users, and feature columns


@dataclass(frozen=True)
class FileRows:
    """Each part is indexed by the rows' numbers in the file."""

    path: Path
    cells: pd.DataFrame
    user: pd.Series
    time: pd.Series  # 0 throughout, with no --order
    rating: pd.Series
    item: pd.Series | None  # as it was typed
    headers: dict[str, str]
    words: Sequence[str]
    notes: list[str]


def read_rows(
    path: Path,
    frame: pd.DataFrame | None,
    columns: Columns,
    needed: Sequence[str],
    keep: Sequence[str],
    wanted: Wanted,
    words: Sequence[str] | None = None,
) -> FileRows:
    """A `frame` stands in for the file. `words` are the labels, if another file settled them."""
    user, label, notes = key(columns.user), key(columns.label), list[str]()
    headers: dict[str, str] = {}
    cells = read_table(path, needed, notes, frame, headers)
    cells = without_totals(cells, user, label, path, notes)
    for size, what in (cells[user].nunique(), "users"), (cells.shape[1] - len(needed), "columns"):
        if size > MOST:
            raise StudyError(f"{path} has {size:,} {what}, and the limit is {MOST:,}")
    names = filled(read_users(cells, user), path)
    if user not in keep:
        _refuse_similar_names(names, path)
    time = pd.Series(0.0, cells.index)
    if columns.order:
        filled(cells[key(columns.order)], path)
        time = read_times(cells, key(columns.order), path)
    words = label_words(cells, label, wanted, path) if words is None else words
    rating = checked_ratings(cells, label, words, path, wanted, label in keep)
    item = cells[key(columns.item)] if columns.item else None
    return FileRows(path, cells, names, time, rating, item, headers, words, notes)


def _refuse_similar_names(user: pd.Series, path: Path) -> None:
    """One person under two spellings would be on both sides of a split."""
    names = user.drop_duplicates()
    plain = names.map(lambda name: key(unicodedata.normalize("NFKC", name)).rstrip(".,;"))
    if plain.duplicated().any():
        first, second, *_ = names[plain == plain[plain.duplicated()].iloc[0]]
        raise StudyError(
            f"{path} has the users {first} and {second}, which differ only in how they are "
            f"typed. If they are one person, spell them alike. If not, add --keep {user.name}."
        )


def in_order_without_copies(
    rows: FileRows, inputs: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, Likeness]:
    """Once copies are gone it starts again, so that the result is that of the clean file."""
    left_out: list[int] = []
    while True:
        user, time, rating = (
            s[inputs.index].to_numpy() for s in (rows.user, rows.time, rows.rating)
        )
        order = time_order(user, time, inputs, rating, seed)
        inputs = inputs.iloc[order]
        item = None if rows.item is None else rows.item[inputs.index]
        alike = Likeness.of(inputs, user[order], item)
        if left_out:
            break
        copies = copied_rows(user[order], time[order], rating[order], alike)
        if not copies.any():
            break
        inputs, left_out = inputs[~copies], sorted(inputs.index[copies])
    if left_out:
        rows.notes.append(
            f"Left out of {rows.path.name}, as repeats of another row of their user: "
            f"{len(left_out):,} rows ({listed(left_out, 5)})."
        )
    seen = pd.DataFrame({"user": user[order], "time": time[order], "inputs": alike.equal})
    if again := seen.duplicated().sum():
        rows.notes.append(
            f"{again:,} rows repeat the inputs of another row of their user. They are kept, since "
            "their labels do not look copied."
        )
    return inputs, alike


def as_corpus(
    name: str,
    rows: FileRows,
    inputs: pd.DataFrame,
    kind: LabelKind,
    blocks: Sequence[Block],
    columns: Columns,
) -> Corpus:
    kept = inputs.index
    return Corpus(
        name,
        rows.user[kept].to_numpy(str),
        rows.rating[kept].to_numpy(),
        kind,
        inputs,
        tuple(blocks),
        columns,
        rows.headers,
        row=kept.to_numpy() - 1,
        time=rows.time[kept].to_numpy(),
        named_items=None if rows.item is None else rows.item[kept].to_numpy(object),
        words=tuple(rows.words),
    )
