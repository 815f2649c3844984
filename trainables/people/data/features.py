"""Inputs become one matrix of features, in which each text is its embedding."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from trainables.core.names import check_names
from trainables.people.data.corpus import Block


@dataclass(frozen=True)
class Layout:
    """The matrix has `widths[k]` columns from `blocks[k]`, in that order."""

    blocks: Sequence[Block]
    widths: Sequence[int]


def modalities_of(blocks: Sequence[Block]) -> list[str]:
    return list(dict.fromkeys(block.modality for block in blocks))


def blocks_in_use(blocks: Sequence[Block], modalities: Sequence[str]) -> list[Block]:
    check_names(modalities, ["all", *modalities_of(blocks)], "modality")
    return [block for block in blocks if "all" in modalities or block.modality in modalities]


def raw_features(
    inputs: pd.DataFrame, blocks: Sequence[Block], embed: Callable[[list[str]], np.ndarray]
) -> tuple[np.ndarray, Layout]:
    """Nothing is scaled yet, and a missing cell is NaN."""
    parts = []
    for block in blocks:
        if block.text:
            parts.append(embed(inputs[block.columns[0]].tolist()))
        else:
            parts.append(inputs[list(block.columns)].to_numpy(np.float32))
    return np.hstack(parts), Layout(blocks, [part.shape[1] for part in parts])
