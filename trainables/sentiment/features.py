"""From a table of inputs to what a method sees: embed once, then scale for each split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from search_spaces import check_names
from trainables.sentiment.corpus import Block
from trainables.sentiment.settings import Settings

KNOTS = 128
CLIP = 4.0  # standard deviations
FITTING_ROWS = 20_000  # more adds nothing to a scaler


def blocks_in_use(blocks: Sequence[Block], settings: Settings) -> list[Block]:
    check_names(
        settings.modalities, ["all", *dict.fromkeys(b.modality for b in blocks)], "modality"
    )
    return [
        block
        for block in blocks
        if {"all", block.modality} & set(settings.modalities)
        and (settings.system_utterance or not block.system)
    ]


def raw_features(
    inputs: pd.DataFrame, blocks: Sequence[Block], embed: Callable[[list[str]], np.ndarray]
) -> list[np.ndarray]:
    """(rows, width) for each block."""
    return [
        embed(inputs[block.columns[0]].tolist())
        if block.text
        else inputs[list(block.columns)].to_numpy(np.float32)
        for block in blocks
    ]


@dataclass(frozen=True)
class Scaler:
    """Fitted on training users alone. Its output has a mean variance of 1 a column.

    Measured columns become ranks first: one tracking glitch near 1e16 would flatten a column that
    was only standardised. A missing cell gets the middle rank.
    """

    measured: Tensor  # column numbers
    knots: Tensor  # (measured, KNOTS) quantiles
    mean: Tensor
    spread: Tensor
    weight: Tensor  # (columns,), or (columns, components) to project as well

    def __call__(self, raw: np.ndarray) -> Tensor:
        x = _standard(_ranked(torch.tensor(raw), self.measured, self.knots), self.mean, self.spread)
        return x @ self.weight if self.weight.ndim == 2 else x * self.weight


def fit_scaler(
    raw: np.ndarray, blocks: Sequence[Block], widths: Sequence[int], settings: Settings, seed: int
) -> Scaler:
    x, repeats = torch.tensor(raw[:: -(-len(raw) // FITTING_ROWS)]), torch.tensor(widths)
    measured = torch.tensor([not b.text for b in blocks]).repeat_interleave(repeats).nonzero()[:, 0]
    ordered = torch.from_numpy(np.sort(x[:, measured].T.numpy()))  # missing cells sort last
    present = ordered.isfinite().sum(1, keepdim=True)
    knots = ordered.gather(1, ((torch.arange(KNOTS) + 0.5) / KNOTS * present).long()).nan_to_num()
    x = _ranked(x, measured, knots)
    mean = x.mean(0)
    spread = (x - mean).square().mean(0).sqrt()
    spread = torch.where(spread > 1e-6, spread, torch.inf)  # a constant column stays 0 for anyone
    weight = torch.ones(x.shape[1])
    if settings.emphasis is not None:
        shares = torch.tensor([settings.emphasis.get(block.modality, 1.0) for block in blocks])
        weight = (shares / shares.sum() / repeats * x.shape[1]).sqrt().repeat_interleave(repeats)
    if settings.components and settings.components < min(x.shape):
        x = _standard(x, mean, spread) * weight
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            _, sizes, axes = torch.svd_lowrank(x, settings.components, niter=1)
        weight = weight[:, None] * axes / (sizes.square().mean() / len(x)).sqrt()
    return Scaler(measured, knots, mean, spread, weight)


def _ranked(x: Tensor, measured: Tensor, knots: Tensor) -> Tensor:
    values = x[:, measured].T.contiguous()
    ranks = torch.searchsorted(knots, values) + torch.searchsorted(knots, values, right=True)
    x[:, measured] = torch.where(values.isnan(), KNOTS, ranks).T.to(x.dtype)
    return x


def _standard(x: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
    return x.sub_(mean).div_(spread).clamp_(-CLIP, CLIP)
