"""A user's own table as a corpus, cleared of whatever would raise a score for no good reason."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.cells import filled, refusal, some
from trainables.errors import StudyError
from trainables.label_checks import refuse_codes, without_totals
from trainables.reading import key, read_table
from trainables.request import Request
from trainables.sentiment.corpus import Block, Columns, Corpus
from trainables.sentiment.giveaways import refuse_giveaways
from trainables.sentiment.identifiers import identifiers
from trainables.sentiment.inputs import read_inputs, read_users, unusable
from trainables.sentiment.labels import (
    choose_threshold,
    label_words,
    read_ratings,
    refuse_other_scale,
)
from trainables.sentiment.likeness import Likeness, shared_between_users
from trainables.sentiment.ordering import time_order
from trainables.sentiment.repeats import copied_rows, copying_users
from trainables.sentiment.settings import Settings
from trainables.times import read_times

MOST = 10_000  # users, and feature columns
AN_ID = "an id or a counter; --keep would use it"


@dataclass(frozen=True)
class _Rows:
    """A file's rows. Each part is indexed by the rows' numbers in the file."""

    path: Path
    cells: pd.DataFrame
    user: pd.Series
    time: pd.Series  # 0 throughout, with no --order
    rating: pd.Series
    words: Sequence[str]
    notes: list[str]


def load_table(request: Request, settings: Settings) -> tuple[Corpus, Corpus | None]:
    """The corpus, and the --test file's."""
    assert request.user and request.label
    path, columns = Path(request.dataset), Columns(request.user, request.label, request.order)
    roles = [name for name in (*vars(columns).values(), request.fold, *request.text) if name]
    named, keep = [*roles, *request.ignore], list(map(key, request.keep))
    if twice := [name for name in named if list(map(key, named)).count(key(name)) > 1]:
        raise StudyError(f"the column {twice[0]} is given two roles")
    rows = _read_rows(path, columns, [*named, *request.keep], keep, settings.positive_label)
    threshold = choose_threshold(rows.rating, settings.threshold, path)
    rows.notes.append(f"A row is positive when {columns.label} is {_positive(rows, threshold)}.")

    blocks, inputs = _features(rows, request, named, keep)
    inputs, alike = _in_order_without_copies(rows, inputs, request.seed)
    corpus = _corpus(request.name, rows, inputs, threshold, blocks, columns)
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
    rows.notes.extend(refuse_giveaways(corpus, [*keep, *request.keep]))
    corpus = replace(corpus, notes=tuple(rows.notes))
    return corpus, _test_corpus(request, corpus, keep) if request.test else None


def _read_rows(
    path: Path,
    columns: Columns,
    needed: Sequence[str],
    keep: Sequence[str],
    positive: str | None = None,
    words: Sequence[str] | None = None,
) -> _Rows:
    """`words` are the two labels, if another file has settled them."""
    user, label, notes = key(columns.user), key(columns.label), list[str]()
    cells = without_totals(read_table(path, needed, notes), user, label, path, notes)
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
    words = label_words(cells, label, positive, path) if words is None else words
    rating = read_ratings(cells, label, words, path)
    if label not in keep:
        refuse_codes(rating, path)
    return _Rows(path, cells, names, time, rating, words, notes)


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


def _features(
    rows: _Rows, request: Request, named: Sequence[str], keep: Sequence[str]
) -> tuple[list[Block], pd.DataFrame]:
    """The blocks and their values. Notes what is used, and what is left out and why."""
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
        f"Left out ({reason}): {some([name for name in left_out if left_out[name] == reason])}."
        for reason in dict.fromkeys(left_out.values())
    ]
    if not features and not texts:
        problem = f"{rows.path} has no numeric column that varies, and no --text column."
        raise StudyError(" ".join([problem, *reasons]))
    numbers = numbers[list(features)]
    if features:
        rows.notes.append(f"Features: {some(features)}.")
    rows.notes.extend(reasons)
    if gaps := int(numbers.isna().to_numpy().sum()):
        rows.notes.append(f"{gaps:,} missing cells take their column's median.")
    blocks = [Block("numeric", features), *texts] if features else texts
    return blocks, pd.concat([numbers, rows.cells[list(map(key, request.text))]], axis=1)


def _in_order_without_copies(
    rows: _Rows, inputs: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, Likeness]:
    """Once copies are gone it starts again, so that the result is that of the clean file."""
    left_out: list[int] = []
    while True:
        user, time, rating = (
            s[inputs.index].to_numpy() for s in (rows.user, rows.time, rows.rating)
        )
        order = time_order(user, time, inputs, rating, seed)
        inputs, alike = inputs.iloc[order], Likeness.of(inputs.iloc[order], user[order])
        if left_out:
            break
        copies = copied_rows(user[order], time[order], rating[order], alike)
        if not copies.any():
            break
        inputs, left_out = inputs[~copies], sorted(inputs.index[copies])
    if left_out:
        rows.notes.append(
            f"Left out of {rows.path.name}, as repeats of another row of their user: "
            f"{len(left_out):,} rows ({some(left_out, 5)})."
        )
    if again := pd.DataFrame({"user": user[order], "inputs": alike.equal}).duplicated().sum():
        rows.notes.append(
            f"{again:,} rows repeat the inputs of another row of their user. They are kept, since "
            "their labels do not look copied."
        )
    return inputs, alike


def _corpus(
    name: str,
    rows: _Rows,
    inputs: pd.DataFrame,
    threshold: float,
    blocks: Sequence[Block],
    columns: Columns,
) -> Corpus:
    user, rating = rows.user[inputs.index].to_numpy(str), rows.rating[inputs.index].to_numpy()
    return Corpus(
        name, user, rating, threshold, inputs, tuple(blocks), columns, words=tuple(rows.words)
    )


def _kin(corpus: Corpus, alike: Likeness, notes: list[str]) -> np.ndarray:
    kin = copying_users(corpus.user, corpus.rating, alike)
    groups = pd.Series(corpus.user).groupby(kin).unique()
    if copies := [" = ".join(names) for names in groups if len(names) > 1]:
        notes.append(
            "These users repeat one another's rows and labels, so each group stays in one fold: "
            f"{some(copies, 10)}."
        )
    return kin


def _test_corpus(request: Request, like: Corpus, keep: Sequence[str]) -> Corpus:
    path, columns = Path(request.test or ""), like.columns
    needed = [name for name in (*vars(columns).values(), *like.inputs) if name]
    rows = _read_rows(path, columns, needed, keep, words=like.words)
    refuse_other_scale(rows.cells[key(columns.label)], rows.rating, like.scale(), path)
    inputs = read_inputs(rows.cells, like.blocks, path)
    inputs, _ = _in_order_without_copies(rows, inputs, request.seed)
    tested = _corpus(path.stem, rows, inputs, like.threshold, like.blocks, columns)
    notes = [f"Test file: {len(tested.user):,} rows, {len(set(tested.user))} users.", *rows.notes]
    return replace(tested, notes=(*notes, *_overlaps(like, tested, path)))


def _overlaps(corpus: Corpus, tested: Corpus, path: Path) -> list[str]:
    """Notes on what the --test file shares with the training table. Copies are refused."""
    is_test = np.repeat([False, True], [len(corpus.user), len(tested.user)])
    names = np.concatenate([corpus.user, tested.user])
    user = np.char.add(np.where(is_test, "1", "0"), names)  # the training table's sort first
    alike = Likeness.of(pd.concat([corpus.inputs, tested.inputs], ignore_index=True), user)
    kin = copying_users(user, np.concatenate([corpus.rating, tested.rating]), alike)
    if len(copies := np.flatnonzero(is_test & np.char.startswith(kin, "0"))):
        raise StudyError(
            f"{path}: the user {names[copies[0]]} repeats the rows and labels of "
            f"{kin[copies[0]][1:]} in the training table. Remove one of them."
        )
    notes = []
    trained_on = set(map(key, set(corpus.user)))
    if shared := sorted(name for name in set(tested.user) if key(name) in trained_on):
        notes.append(
            f"{path.name} and the training table share user names: {some(shared)}. If these are "
            "the same people, its score is not one on new users."
        )
    if (
        alike.item is not None
        and (known := np.isin(alike.item, alike.item[~is_test])[is_test]).any()
    ):
        notes.append(
            f"{known.mean():.0%} of the rows of {path.name} rate an item of the training table, so "
            "its score is not one on new items."
        )
    return notes


def _positive(rows: _Rows, threshold: float) -> str:
    if rows.rating.nunique() > 2:
        return f"{threshold:g} or more"
    spelt = " or ".join(rows.cells[rows.rating.name][rows.rating >= threshold].unique())
    return f"{spelt} (see --set positive_label)" if rows.words else spelt


def _folds(rows: _Rows, column: str) -> pd.Series:
    cells = filled(rows.cells[key(column)], rows.path)
    if len(moved := cells[cells != cells.groupby(rows.user).transform("first")]):
        raise refusal(rows.path, moved, "its user is in another fold too")
    return cells
