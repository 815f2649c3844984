"""Inputs become one matrix: a text its embedding, a date its parts, and a category its number."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from trainables.core.names import check_names
from trainables.people.data.corpus import Block
from trainables.tables.categories import level_numbers
from trainables.tables.dates import WEEKDAY, WEEKDAYS, date_parts

MOST_NAMED = 100  # numbers of a table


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
        """Group the columns as a user would name them: a text, or a great many numbers, are one."""
        named, numbers = {}, self.block_numbers()
        for k, block in enumerate(self.blocks):
            names = [self.headers.get(name, name) for name in block.columns]
            columns = np.flatnonzero(numbers == k)
            if len(names) == 1:
                named[names[0]] = columns
            elif block.in_table and len(names) <= MOST_NAMED:
                named |= dict(zip(names, columns[:, None], strict=True))
            else:
                named[f"{block.modality} ({len(names):,} columns)"] = columns
        return named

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
