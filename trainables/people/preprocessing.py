"""What a method may have done to its features. It is fitted on training users alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.people.data.features import Layout
from trainables.people.settings import Settings

KNOTS = 128
CLIP = 4.0  # standard deviations
FITTING_ROWS = 20_000  # more add nothing to a scaler


class Preprocessor:
    """The base class leaves features as they were read, with NaN for a missing cell."""

    @classmethod
    def fit(cls, raw: np.ndarray, layout: Layout, settings: Settings, seed: int) -> Self:
        return cls()

    def transform(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def save(self) -> Arrays:
        return {}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls()


@dataclass(frozen=True)
class RankScaler(Preprocessor):
    """Its output has a mean of 0, and on average a variance of 1, in each column.

    Measured columns become ranks first: one tracking glitch near 1e16 would flatten a column that
    was only standardised. A missing cell gets the middle rank.
    """

    measured: Tensor  # the numbers of the columns that are no embedding
    knots: Tensor  # (measured, KNOTS) quantiles
    mean: Tensor
    spread: Tensor
    weight: Tensor  # (columns,), or (columns, components) to project as well

    @classmethod
    def fit(cls, raw: np.ndarray, layout: Layout, settings: Settings, seed: int) -> Self:
        x = torch.tensor(raw[:: -(-len(raw) // FITTING_ROWS)])
        is_measured = np.repeat([not block.text for block in layout.blocks], layout.widths)
        measured = torch.from_numpy(np.flatnonzero(is_measured))
        knots = _quantiles(x[:, measured])
        x = _ranked(x, measured, knots)
        mean = x.mean(0)
        spread = (x - mean).square().mean(0).sqrt()
        spread = torch.where(spread > 1e-6, spread, torch.inf)  # a constant column stays 0
        weight = _emphasised(layout, settings.emphasis)
        if settings.components and settings.components < min(x.shape):
            x = _standard(x, mean, spread) * weight
            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                _, sizes, axes = torch.svd_lowrank(x, settings.components, niter=1)
            weight = weight[:, None] * axes / (sizes.square().mean() / len(x)).sqrt()
        return cls(measured, knots, mean, spread, weight)

    def transform(self, raw: np.ndarray) -> np.ndarray:
        x = _standard(_ranked(torch.tensor(raw), self.measured, self.knots), self.mean, self.spread)
        return (x @ self.weight if self.weight.ndim == 2 else x * self.weight).numpy()

    def save(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in vars(self).items()}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(**{name: torch.from_numpy(array) for name, array in arrays.items()})


def _quantiles(x: Tensor) -> Tensor:
    ordered = torch.from_numpy(np.sort(x.T.numpy()))  # missing cells sort last
    present = ordered.isfinite().sum(1, keepdim=True)
    return ordered.gather(1, ((torch.arange(KNOTS) + 0.5) / KNOTS * present).long()).nan_to_num()


def _emphasised(layout: Layout, emphasis: dict[str, float] | None) -> Tensor:
    """Weigh the columns so that each block has its share of the variance, whatever its width."""
    columns, widths = sum(layout.widths), torch.tensor(layout.widths)
    if emphasis is None:
        return torch.ones(columns)
    shares = torch.tensor([emphasis.get(block.modality, 1.0) for block in layout.blocks])
    return (shares / shares.sum() / widths * columns).sqrt().repeat_interleave(widths)


def _ranked(x: Tensor, measured: Tensor, knots: Tensor) -> Tensor:
    values = x[:, measured].T.contiguous()
    ranks = torch.searchsorted(knots, values) + torch.searchsorted(knots, values, right=True)
    x[:, measured] = torch.where(values.isnan(), KNOTS, ranks).T.to(x.dtype)
    return x


def _standard(x: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    return x.sub_(mean).div_(spread).clamp_(-CLIP, CLIP)
