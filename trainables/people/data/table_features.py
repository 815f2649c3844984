"""Which columns of a user's table are features, and of what type."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import pandas as pd

from trainables.core.names import listed
from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.people.data.corpus import CATEGORIES, DATES, ITEM, NUMERIC, Block
from trainables.people.data.inputs import read_inputs
from trainables.people.data.table_rows import FileRows
from trainables.tables.columns import ColumnTypes, column_types, read_measures
from trainables.tables.dates import find_format, looks_like_dates
from trainables.tables.identifiers import identifiers, is_counter_in_words
from trainables.tables.reading import key

AN_ID = "an id or a counter; --keep would use it"


def find_features(
    rows: FileRows, request: Request, named: Sequence[str], keep: Collection[str], rolling: bool
) -> tuple[list[Block], pd.DataFrame]:
    """Return the blocks and their values. Note what is used, and what is left out and why.

    The columns `named` have other roles, but the item, and the time of an order, are features too.
    """
    ignored, texts = list(map(key, request.ignore)), list(map(key, request.text))
    item, order = key(request.item or ""), key(request.order or "")
    rest = list(rows.cells.columns.drop(list(map(key, named))))
    if item and item not in (*ignored, *texts, order):
        rest.append(item)
    categories = [item, *map(key, request.category), *_numbered_categories(request.frame)]
    types = column_types(rows.cells, rest, rows.user, categories, rows.path)
    if rolling and order and not (types.numbers or types.categories or types.dates or texts):
        rest, keep = [order], [order]  # a bare diary, of times and labels
        types = replace(
            column_types(rows.cells, rest, rows.user, (), rows.path), left_out=types.left_out
        )
    numbers = read_measures(rows.cells, types.numbers, rows.path)
    _leave_out_ids(types, numbers, rows, bool(order), [*keep, item])
    if order and order not in (*ignored, *rest) and looks_like_dates(rows.cells[order]):
        form = find_format(rows.cells[order], with_date=False)
        if form and form.parts:
            types.dates[order] = form

    blocks = [
        Block(ITEM if name == item else CATEGORIES, (name,), levels=levels, optional=name == item)
        for name, levels in types.categories.items()
    ]
    blocks += [
        Block(DATES, (name,), dates=form, optional=name not in rest)
        for name, form in types.dates.items()
    ]
    blocks += [Block(name, (name,), text=True) for name in texts]
    types.left_out |= dict.fromkeys(request.ignore, "--ignore")
    if not types.numbers and not blocks:
        problem = f"{rows.path} has no feature that varies, and no --text column."
        raise StudyError(" ".join([problem, *_left_out(types)]))
    inputs = numbers[types.numbers]
    rows.notes.extend([*_used(types, inputs, "" if order in rest else order), *_left_out(types)])
    if blocks:
        inputs = pd.concat([inputs, read_inputs(rows.cells, blocks, rows.path)], axis=1)
    if types.numbers:
        blocks.insert(0, Block(NUMERIC, tuple(types.numbers)))
    return blocks, inputs


def _numbered_categories(frame: pd.DataFrame | None) -> list[str]:
    """A DataFrame's own categories stay so, even where their values are numbers."""
    if frame is None:
        return []
    own = frame.select_dtypes("category").dtypes
    return [key(name) for name, of in own.items() if of.categories.dtype.kind in "iuf"]


def _leave_out_ids(
    types: ColumnTypes, numbers: pd.DataFrame, rows: FileRows, ordered: bool, keep: Collection[str]
) -> None:
    time = rows.time if ordered else None
    for name in identifiers(numbers, rows.user, time, rows.rating):
        if name not in keep:
            types.numbers.remove(name)
            types.left_out[name] = AN_ID
    for name in list(types.categories):
        if name not in keep and is_counter_in_words(rows.cells[name], rows.user, time, rows.rating):
            del types.categories[name]
            types.left_out[name] = AN_ID


def _used(types: ColumnTypes, numbers: pd.DataFrame, order: str) -> list[str]:
    categories = [f"{name} ({len(levels):,})" for name, levels in types.categories.items()]
    dates = []
    for name, form in types.dates.items():
        parts = dict.fromkeys(part.partition("_")[0] for part in form.parts)
        where = ", where they matter" if name == order else ""
        dates.append(f"{name} ({', '.join(parts).replace('days', 'date')}{where})")
    lists = {
        "Features": types.numbers,
        "Categories, with how many values users share": categories,
        "Dates and times": dates,
    }
    notes = [f"{title}: {listed(names)}." for title, names in lists.items() if names]
    if gaps := int(numbers.isna().to_numpy().sum()):
        notes.append(f"{gaps:,} missing cells take their column's median, and are flagged.")
    return notes


def _left_out(types: ColumnTypes) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in types.left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [f"Left out ({reason}): {listed(names)}." for reason, names in by_reason.items()]
