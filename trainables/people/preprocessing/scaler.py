"""Features on one scale. None of them is made from a label."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.people.data.features import Layout
from trainables.people.preprocessing.base import Preprocessor, RawTraining
from trainables.people.preprocessing.indicators import Indicators
from trainables.people.principal_axes import principal_axes

KNOTS = 128
CLIP = 4.0  # standard deviations
LEAST_VARIANCE = 0.25  # of a category or a flag. A rarer one is not blown up to match the others
COLUMNS_TO_A_TEXT = 10  # a text counts for as much as all the other columns, or at least this many
TENSORS = ("measured", "knots", "mean", "spread", "weight")


@dataclass(frozen=True)
class RankScaler(Preprocessor):
    """Its output has a mean of 0, and on average a variance of 1, in each column.

    Measured columns become ranks first: one tracking glitch near 1e16 would flatten a column that
    was only standardised. A missing cell gets the middle rank, and a flag. A category's indicators
    together vary as much as one measured column.
    """

    indicators: Indicators
    measured: Tensor  # the numbers of the columns that are no embedding and no indicator
    knots: Tensor  # (measured, KNOTS) quantiles
    mean: Tensor
    spread: Tensor
    weight: Tensor  # (columns,), or (columns, components) to project as well

    @classmethod
    def fit(cls, training: RawTraining) -> Self:
        raw, layout, components = training.x, training.layout, training.settings.components
        indicators = Indicators.fit(training)
        x = torch.from_numpy(indicators.transform(training.sample()))
        plain, of_levels, of_flags = indicators.sources(raw.shape[1])
        block = layout.block_numbers()[np.concatenate([plain, of_levels, of_flags])]
        is_text = np.array([block.text for block in layout.blocks])[block[: len(plain)]]
        measured = torch.from_numpy(np.flatnonzero(~is_text))
        knots = _quantiles(x[:, measured])
        x = _ranked(x, measured, knots)
        mean = x.mean(0)
        variance = (x - mean).square().mean(0)

        together = variance.clone()  # of each column and those that it is scaled with
        for column in np.unique(of_levels):
            own = len(plain) + np.flatnonzero(of_levels == column)
            together[own] = variance[own].sum()
        together[len(plain) :].clamp_(min=LEAST_VARIANCE)
        spread = torch.where(together > 1e-12, together.sqrt(), torch.inf)  # a constant stays 0
        scaled_variance = np.ones(len(block))
        scaled_variance[len(plain) :] = (variance / together)[len(plain) :]
        weight = _emphasised(layout, block, scaled_variance, training.settings.emphasis)
        if components and components < min(x.shape):
            x = _standard(x, mean, spread) * weight
            sizes, axes = principal_axes(x, components, training.seed)
            weight = weight[:, None] * axes / (sizes.square().mean() / len(x)).sqrt()
        return cls(indicators, measured, knots, mean, spread, weight)

    @classmethod
    def fit_transform(cls, training: RawTraining) -> tuple[Self, np.ndarray]:
        scaler = cls.fit(training)
        return scaler, scaler.transform(training.x)

    def transform(self, raw: np.ndarray) -> np.ndarray:
        if not len(self.mean):  # the only features are large categories
            return np.zeros((len(raw), 1), np.float32)
        x = _ranked(torch.from_numpy(self.indicators.transform(raw)), self.measured, self.knots)
        x = _standard(x, self.mean, self.spread)
        return (x @ self.weight if self.weight.ndim == 2 else x * self.weight).numpy()

    def save(self) -> Arrays:
        return {name: getattr(self, name).numpy() for name in TENSORS} | self.indicators.save()

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(Indicators.load(arrays), *(torch.from_numpy(arrays[name]) for name in TENSORS))


def _quantiles(x: Tensor) -> Tensor:
    ordered = torch.from_numpy(np.sort(x.T.numpy()))  # missing cells sort last
    present = ordered.isfinite().sum(1, keepdim=True)
    return ordered.gather(1, ((torch.arange(KNOTS) + 0.5) / KNOTS * present).long()).nan_to_num()


def _emphasised(
    layout: Layout, block: np.ndarray, variance: np.ndarray, emphasis: dict[str, float] | None
) -> Tensor:
    """Weigh the columns, each of a `block` and a `variance`, so that each block has its share.

    A table's numbers, categories and dates make up one share between them.
    """
    squared = np.ones(len(block))
    if emphasis is not None:
        widths = np.bincount(block, variance, len(layout.blocks))
        in_table = np.array([own.in_table for own in layout.blocks])
        widths[in_table] = max(widths[in_table].sum(), COLUMNS_TO_A_TEXT)
        shares = np.array([emphasis.get(own.modality, 1.0) for own in layout.blocks])
        squared = shares[block] / widths[block]
    return torch.tensor(np.sqrt(squared * len(block) / (squared @ variance or 1))).float()


def _ranked(x: Tensor, measured: Tensor, knots: Tensor) -> Tensor:
    values = x[:, measured].T.contiguous()
    ranks = torch.searchsorted(knots, values) + torch.searchsorted(knots, values, right=True)
    x[:, measured] = torch.where(values.isnan(), KNOTS, ranks).T.to(x.dtype)
    return x


def _standard(x: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    return x.sub_(mean).div_(spread).clamp_(-CLIP, CLIP)
