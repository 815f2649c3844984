"""The input columns of a table, for training and for prediction alike."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trainables.people.data.corpus import Block
from trainables.tables.categories import read_category
from trainables.tables.columns import read_measures
from trainables.tables.dates import read_dates
from trainables.tables.reading import key


def required_columns(blocks: Sequence[Block]) -> list[str]:
    return [name for block in blocks if not block.optional for name in block.columns]


def read_inputs(table: pd.DataFrame, blocks: Sequence[Block], path: Path) -> pd.DataFrame:
    """A column's type says what it holds: numbers, text, a category or dates."""
    parts = []
    for block in blocks:
        names = list(map(key, block.columns))
        cells = table.get(names[0], pd.Series("", table.index, "str", names[0]))
        if block.text:
            values = cells.to_frame()
        elif block.dates:
            values = read_dates(cells, block.dates, path).to_frame()
        elif block.levels is not None:
            values = read_category(cells, block.levels).to_frame()
        else:
            values = read_measures(table, names, path)
        parts.append(values.set_axis(block.columns, axis=1))
    return pd.concat(parts, axis=1)
