"""The input columns of a table, for training and for prediction alike."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from trainables.people.data.corpus import Block
from trainables.tables.columns import read_measures
from trainables.tables.reading import key


def read_inputs(table: pd.DataFrame, blocks: Sequence[Block], path: Path) -> pd.DataFrame:
    parts = []
    for block in blocks:
        names = list(map(key, block.columns))
        values = table[names] if block.text else read_measures(table, names, path)
        parts.append(values.set_axis(block.columns, axis=1))
    return pd.concat(parts, axis=1)
