"""The --test file of a per-user study, and what it shares with the training table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.names import listed
from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.people.data.corpus import Corpus
from trainables.people.data.inputs import read_inputs
from trainables.people.data.table_rows import as_corpus, in_order_without_copies, read_rows
from trainables.tables.labels import Wanted, refuse_other_scale
from trainables.tables.likeness import Likeness
from trainables.tables.reading import key
from trainables.tables.repeats import copying_users


def read_tested_users(request: Request, like: Corpus, keep: Sequence[str]) -> Corpus:
    path, columns = Path(request.test or ""), like.columns
    needed = [name for name in (*vars(columns).values(), *like.inputs) if name]
    rows = read_rows(
        path, request.test_frame, columns, needed, keep, Wanted(like.kind.name), like.words
    )
    refuse_other_scale(rows.cells[key(columns.label)], rows.rating, like.scale(), path)
    inputs = read_inputs(rows.cells, like.blocks, path)
    inputs, _ = in_order_without_copies(rows, inputs, request.seed)
    tested = as_corpus(path.stem, rows, inputs, like.kind, like.blocks, columns)
    notes = [f"Test file: {len(tested.user):,} rows, {len(set(tested.user))} users.", *rows.notes]
    return replace(tested, notes=(*notes, *_overlaps(like, tested, path)))


def _overlaps(corpus: Corpus, tested: Corpus, path: Path) -> list[str]:
    """Note what the --test file shares with the training table. Copies are refused."""
    is_test = np.repeat([False, True], [len(corpus.user), len(tested.user)])
    names = np.concatenate([corpus.user, tested.user])
    user = np.char.add(np.where(is_test, "1", "0"), names)  # the training table's sort first
    inputs = pd.concat([corpus.inputs, tested.inputs], ignore_index=True)
    inputs = inputs.astype(dict.fromkeys(corpus.inputs.select_dtypes("category"), "category"))
    items = None
    if corpus.named_items is not None and tested.named_items is not None:
        cells = np.concatenate([corpus.named_items, tested.named_items])
        items = pd.Series(cells, dtype="str", name=key(corpus.columns.item))
    alike = Likeness.of(inputs, user, items)
    kin = copying_users(user, np.concatenate([corpus.rating, tested.rating]), alike)
    copies = np.flatnonzero(is_test & np.char.startswith(kin, "0"))
    if len(copies):
        raise StudyError(
            f"{path}: the user {names[copies[0]]} repeats the rows and labels of "
            f"{kin[copies[0]][1:]} in the training table. Remove one of them."
        )
    notes = []
    trained_on = set(map(key, set(corpus.user)))
    if shared := sorted(name for name in set(tested.user) if key(name) in trained_on):
        notes.append(
            f"{path.name} and the training table share user names: {listed(shared)}. If these are "
            "the same people, its score is not one on new users."
        )
    if alike.item is None:
        return notes
    known = np.isin(alike.item, alike.item[~is_test])[is_test]
    if known.any():
        notes.append(
            f"{known.mean():.0%} of the rows of {path.name} rate an item of the training table, so "
            "its score is not one on new items."
        )
    return notes
