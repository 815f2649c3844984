"""Inputs that keep a table's columns apart, for methods that learn which of them matter."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import torch

from trainables.core.arrays import Arrays, by_name, by_number, under_prefix, with_prefix
from trainables.people.preprocessing.base import Preprocessor, RawTraining
from trainables.people.preprocessing.effects import Effects
from trainables.people.preprocessing.indicators import large_categories
from trainables.people.preprocessing.scaler import RankScaler
from trainables.people.principal_axes import principal_axes
from trainables.people.rows import CODE


@dataclass(frozen=True)
class ReducedBlocks:
    """A text, a modality or a very wide table is reduced to its own principal components.

    The output has the other columns first, and a variance of about 1 in all.
    """

    scaler: RankScaler
    block: np.ndarray  # for each scaled column, the number of its block if that is reduced, or -1
    axes: dict[int, np.ndarray]  # by block
    groups: np.ndarray  # see Preprocessor.groups

    @classmethod
    def fit(cls, training: RawTraining, widest: float, components: int) -> Self:
        """A table's numbers are reduced if they are more than the `widest`."""
        layout, settings = training.layout, training.settings
        scaler = RankScaler.fit(
            replace(training, settings=settings.model_copy(update={"components": None}))
        )
        plain, of_levels, of_flags = scaler.indicators.sources(training.x.shape[1])
        block = layout.block_numbers()[np.concatenate([plain, of_levels, of_flags])]
        if not len(block):  # the scaler then gives one column of zeros
            return cls(scaler, np.array([-1]), {}, np.array([0]))
        is_reduced = [not own.in_table or len(own.columns) > widest for own in layout.blocks]
        block = np.where(np.array(is_reduced)[block], block, -1)
        source = np.concatenate([plain, of_levels, training.x.shape[1] + of_flags])
        groups, axes = [source[block < 0]], {}
        if any(is_reduced):
            x = torch.from_numpy(scaler.transform(training.sample()))
            for number in np.unique(block[block >= 0]).tolist():
                own = x[:, block == number]
                axes[number] = principal_axes(own, components, training.seed)[1].numpy()
                groups.append(np.full(axes[number].shape[1], -1 - number))
        return cls(scaler, block, axes, pd.factorize(np.concatenate(groups))[0])

    def transform(self, raw: np.ndarray) -> np.ndarray:
        x = self.scaler.transform(raw) / np.float32(len(self.block) ** 0.5)
        reduced = [x[:, self.block == number] @ axes for number, axes in self.axes.items()]
        return np.hstack([x[:, self.block < 0], *reduced])

    def save(self) -> Arrays:
        arrays = self.scaler.save() | {"block": self.block, "groups": self.groups}
        return arrays | with_prefix("axes", by_name(self.axes))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        axes = by_number(under_prefix("axes", arrays))
        return cls(RankScaler.load(arrays), arrays["block"], axes, arrays["groups"])


@dataclass(frozen=True)
class GroupedInputs(Preprocessor):
    """The last columns are the large categories, as numbers from 0. An unknown level is -1."""

    WIDEST: ClassVar[int] = 256
    COMPONENTS: ClassVar[int] = 128

    blocks: ReducedBlocks
    levels: dict[int, np.ndarray]  # by column

    @classmethod
    def fit_transform(cls, training: RawTraining) -> tuple[Self, np.ndarray]:
        blocks = ReducedBlocks.fit(training, cls.WIDEST, cls.COMPONENTS)
        inputs = cls(blocks, large_categories(training))
        return inputs, inputs.transform(training.x)

    def transform(self, raw: np.ndarray) -> np.ndarray:
        codes = [pd.Index(own).get_indexer(raw[:, k]) for k, own in self.levels.items()]
        return np.column_stack([self.blocks.transform(raw), *codes]).astype(np.float32)

    def groups(self) -> np.ndarray:
        return np.concatenate([self.blocks.groups, np.full(len(self.levels), CODE)])

    def save(self) -> Arrays:
        return self.blocks.save() | with_prefix("large", by_name(self.levels))

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(ReducedBlocks.load(arrays), by_number(under_prefix("large", arrays)))


@dataclass(frozen=True)
class TreeInputs(Preprocessor):
    """Trees find the few columns that matter among any number, but gain little from components.

    A table's own columns are passed on as they were read, since a split needs no scale.
    """

    COMPONENTS: ClassVar[int] = 32

    blocks: ReducedBlocks
    effects: Effects

    @classmethod
    def fit_transform(cls, training: RawTraining) -> tuple[Self, np.ndarray]:
        blocks = ReducedBlocks.fit(training, np.inf, cls.COMPONENTS)
        scaled = blocks.transform(training.x)
        effects, columns = Effects.fit_transform(training, scaled * scaled.shape[1] ** 0.5)
        inputs = cls(blocks, effects)
        return inputs, np.hstack([inputs._unscaled(scaled, training.x), columns])

    def transform(self, raw: np.ndarray) -> np.ndarray:
        x = self._unscaled(self.blocks.transform(raw), raw)
        return np.hstack([x, self.effects.transform(raw)])

    def _unscaled(self, scaled: np.ndarray, raw: np.ndarray) -> np.ndarray:
        plain = self.blocks.scaler.indicators.sources(raw.shape[1])[0]
        own = plain[self.blocks.block[: len(plain)] < 0]
        return np.hstack([raw[:, own], scaled[:, len(own) :]])

    def save(self) -> Arrays:
        return self.blocks.save() | with_prefix("effects", self.effects.save())

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(ReducedBlocks.load(arrays), Effects.load(under_prefix("effects", arrays)))
