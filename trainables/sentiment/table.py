"""A user's own table as a corpus: which columns are features, and what the labels mean."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.cells import as_numbers, end_to_end, filled, is_missing, laid_out, numbers, refusal
from trainables.errors import StudyError
from trainables.reading import key, read_table
from trainables.request import Request
from trainables.sentiment.corpus import Block, Columns, Corpus
from trainables.sentiment.giveaways import refuse_giveaways

MOST = 10_000  # users, and feature columns
SPELLINGS = dict.fromkeys(("0", "no", "n", "false", "f", "negative", "neg"), 0.0)
SPELLINGS |= dict.fromkeys(("1", "yes", "y", "true", "t", "positive", "pos"), 1.0)


def load_table(request: Request, threshold: float | None) -> tuple[Corpus, Corpus | None]:
    """The corpus, and the --test file's."""
    assert request.user and request.label
    path, columns = Path(request.dataset), Columns(request.user, request.label, request.order)
    roles = [name for name in (*vars(columns).values(), request.fold, *request.text) if name]
    named = [*roles, *request.ignore]
    if twice := [name for name in named if list(map(key, named)).count(key(name)) > 1]:
        raise StudyError(f"the column {twice[0]} is given two roles")
    table = in_time_order(read_table(path, named), columns, path)
    rest = table.drop(columns=list(map(key, named)))
    for size, what in (table[key(columns.user)].nunique(), "users"), (rest.shape[1], "columns"):
        if size > MOST:
            raise StudyError(f"{path} has {size:,} {what}, and the limit is {MOST:,}")

    left_out = dict(_unusable(rest, path)) | dict.fromkeys(request.ignore, "--ignore")
    features = tuple(name for name in rest if name not in left_out)
    blocks = [Block("numeric", features)] if features else []
    blocks += [Block(key(name), (key(name),), text=True) for name in request.text]
    if not blocks:
        raise StudyError(f"{path} has no numeric column that varies, and no --text column")
    rating, inputs = read_ratings(table, columns, path), read_inputs(table, blocks, path)
    threshold = _threshold(rating, threshold, path)
    notes = [f"A row is positive when {columns.label} is {_positive(table, rating, threshold)}."]
    notes += [f"Features: {_some(features)}."] if features else []
    for reason in dict.fromkeys(left_out.values()):
        notes.append(
            f"Left out ({reason}): {_some([n for n in left_out if left_out[n] == reason])}."
        )
    if gaps := int(inputs[list(features)].isna().to_numpy().sum()):
        notes.append(f"{gaps:,} missing cells take their column's median.")
    corpus = Corpus(
        path.stem,
        table[key(columns.user)].to_numpy(str),
        rating.to_numpy(),
        threshold,
        inputs,
        tuple(blocks),
        columns,
        folds=_folds(table, columns, request.fold, path) if request.fold else None,
        notes=tuple(notes),
    )
    refuse_giveaways(corpus)
    return corpus, _test_corpus(Path(request.test), corpus) if request.test else None


def _test_corpus(path: Path, like: Corpus) -> Corpus:
    columns = like.columns
    needed = [name for name in (*vars(columns).values(), *like.inputs) if name]
    table = in_time_order(read_table(path, needed), columns, path)
    user, rating = (
        table[key(columns.user)].to_numpy(str),
        read_ratings(table, columns, path),
    )
    shared = np.intersect1d(user, like.user).tolist()
    note = (
        f"{path.name} and the training table share user names: {_some(shared)}. If these are the "
    )
    note += "same people, its score is not one on new users."
    inputs = read_inputs(table, like.blocks, path)
    notes = (f"Test file: {len(user):,} rows, {len(set(user))} users.", *[note] * bool(shared))
    return Corpus(
        path.stem,
        user,
        rating.to_numpy(),
        like.threshold,
        inputs,
        like.blocks,
        columns,
        notes=notes,
    )


def in_time_order(table: pd.DataFrame, columns: Columns, path: Path) -> pd.DataFrame:
    """By user, then by the order column, where the table has them. Ties keep the file's order."""
    keys = {}
    if key(columns.user) in table:
        keys["user"] = filled(table[key(columns.user)], path)
    if columns.order and key(columns.order) in table:
        cells = filled(table[key(columns.order)], path)
        keys["time"] = as_numbers(cells.to_frame(), path)[0].iloc[:, 0]
        if keys["time"].isna().mean() > 0.5:
            keys["time"] = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
        if len(wrong := cells[keys["time"].isna()]):
            raise refusal(path, wrong, "order takes numbers, or dates such as 2024-01-31 14:05")
    return (
        table.loc[pd.DataFrame(keys).sort_values(list(keys), kind="stable").index]
        if keys
        else table
    )


def _values(table: pd.DataFrame, path: Path, required: bool = False) -> pd.DataFrame:
    """Numbers, or 1 and 0 for a column of yes and no in any usual spelling."""
    top, digits = table.head(100), {word: str(value) for word, value in SPELLINGS.items()}
    words = end_to_end(top).str.lower().isin([word for word in SPELLINGS if word.isalpha()])
    table = table.copy()
    for name in table.columns[laid_out(words, top).any(0)]:
        table[name] = table[name].str.lower().replace(digits)
    return numbers(table, path, required)


def read_ratings(table: pd.DataFrame, columns: Columns, path: Path) -> pd.Series:
    return _values(table[[key(columns.label)]], path, required=True).iloc[:, 0]


def read_inputs(table: pd.DataFrame, blocks: Sequence[Block], path: Path) -> pd.DataFrame:
    parts = []
    for block in blocks:
        cells = table[list(map(key, block.columns))]
        parts.append(
            (cells if block.text else _values(cells, path)).set_axis(block.columns, axis=1)
        )
    return pd.concat(parts, axis=1)


def _unusable(table: pd.DataFrame, path: Path) -> Iterator[tuple[str, str]]:
    """A column that is mostly numbers is a feature, and a stray word in it is an error."""
    found, wrong = as_numbers(table, path)
    for name in table.columns[wrong.any(0) | ~(found.max() > found.min())]:
        distinct = table[name].drop_duplicates()
        distinct = distinct[~is_missing(distinct)]
        numeric = found[name][distinct.index].notna() | distinct.str.lower().isin(SPELLINGS)
        if len(distinct) < 2:
            yield name, "constant or empty"
        elif numeric.mean() <= 0.5:
            yield name, "not numeric; --text would embed it"


def _threshold(rating: pd.Series, given: float | None, path: Path) -> float:
    low, high = rating.min(), rating.max()
    if low == high:
        raise StudyError(f"{path}: every {rating.name} is the same")
    if given is None and rating.nunique() > 2:
        raise StudyError(
            f"{path}: {rating.name} has {rating.nunique()} values, from {low:g} to {high:g}. "
            "Name the lowest positive one with --set threshold=N."
        )
    if given is not None and not low < given <= high:
        raise StudyError(
            f"threshold={given:g} leaves one class: {rating.name} runs from {low:g} to {high:g}"
        )
    return float(high if given is None else given)


def _positive(table: pd.DataFrame, rating: pd.Series, threshold: float) -> str:
    if rating.nunique() > 2:
        return f"{threshold:g} or more"
    return " or ".join(table[rating.name][rating >= threshold].unique())


def _folds(table: pd.DataFrame, columns: Columns, column: str, path: Path) -> np.ndarray:
    cells = filled(table[key(column)], path)
    if len(moved := cells[cells != cells.groupby(table[key(columns.user)]).transform("first")]):
        raise refusal(path, moved, "its user is in another fold too")
    return cells.to_numpy(str)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:15]) + f" and {len(names) - 15:,} more" * (len(names) > 15)
