"""Inputs become one matrix: a text its embedding, a date its parts, and a category its number."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, cycle

import numpy as np
import pandas as pd

from trainables.core.names import check_names
from trainables.people.data.corpus import Block
from trainables.tables.categories import level_numbers
from trainables.tables.dates import WEEKDAY, WEEKDAYS, date_parts

MOST_NAMED = 100  # of a table's numbers, or of its categories


@dataclass(frozen=True)
class Layout:
    """The matrix has `widths[k]` columns from `blocks[k]`, in that order."""

    blocks: Sequence[Block] = ()
    widths: Sequence[int] = ()
    headers: Mapping[str, str] = field(default_factory=dict)  # see Corpus

    def features(self) -> Iterator[tuple[str, Sequence[str] | None]]:
        """Yield the name of each column, and its levels if it is a category."""
        for block, width in zip(self.blocks, self.widths, strict=True):
            names = [self.headers.get(name, name) for name in block.columns]
            if block.text:
                yield from ((f"{names[0]}_{k}", None) for k in range(width))
            elif block.dates:
                for part in block.dates.parts:
                    yield f"{names[0]}_{part}", WEEKDAYS if part == WEEKDAY else None
            else:
                yield from ((name, block.levels) for name in names)

    def named_columns(self) -> dict[str, np.ndarray]:
        """Group the columns as a user would name them. A text, or a great many, are one."""
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts[block.modality] += len(block.columns)
        named: dict[str, list[int]] = defaultdict(list)
        for block, width, end in zip(
            self.blocks, self.widths, accumulate(self.widths), strict=True
        ):
            names, count = [self.headers.get(n, n) for n in block.columns], counts[block.modality]
            if not block.text and count > (MOST_NAMED if block.in_table else 1):
                names = [f"{block.modality} ({count:,} columns)"]
            for name, column in zip(cycle(names), range(end - width, end)):
                named[name].append(column)
        return {name: np.array(columns) for name, columns in named.items()}

    def categories(self) -> list[int]:
        return [k for k, (_, levels) in enumerate(self.features()) if levels is not None]

    def of_the_order(self) -> np.ndarray:
        """Return the columns that are parts of the order's dates."""
        is_order = np.array([bool(block.dates and block.optional) for block in self.blocks])
        return np.flatnonzero(is_order[self.block_numbers()])

    def block_numbers(self) -> np.ndarray:
        """Say which block each column comes from."""
        return np.repeat(np.arange(len(self.blocks)), self.widths)


def modalities_of(blocks: Sequence[Block]) -> list[str]:
    return list(dict.fromkeys(block.modality for block in blocks))


def blocks_in_use(blocks: Sequence[Block], modalities: Sequence[str]) -> list[Block]:
    check_names(modalities, ["all", *modalities_of(blocks)], "modality")
    return [block for block in blocks if "all" in modalities or block.modality in modalities]


def raw_features(
    inputs: pd.DataFrame, blocks: Sequence[Block], embed: Callable[[list[str]], np.ndarray]
) -> tuple[np.ndarray, list[int]]:
    """Return the matrix, and each block's width. A missing number or an unknown level is NaN."""
    parts = []
    for block in blocks:
        first = inputs[block.columns[0]]
        if block.text:
            parts.append(embed(first.tolist()))
        elif block.dates:
            parts.append(date_parts(first, block.dates))
        elif block.levels is not None:
            parts.append(level_numbers(first, block.levels)[:, None])
        else:
            parts.append(inputs[list(block.columns)].to_numpy(np.float32))
    return np.hstack(parts, dtype=np.float32), [part.shape[1] for part in parts]
