"""What a head sees of an encoder: a weighted sum of its pooled layers, each standardised."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

POOLS = {"mean": (1.0, 0.0), "both": (1.0, 0.4), "max": (0.0, 1.0)}  # weights of MEAN and MAX
NEGLIGIBLE = 0.05  # of the largest layer's weight
ROWS_FOR_A_SCALE = 1000


@dataclass(frozen=True)
class Mixture:
    weight: Tensor  # (layers, poolings, width)
    offset: Tensor  # (width,)

    @classmethod
    def fit(cls, sample: Tensor, depth: float, span: float, pool: str, share: float) -> Self:
        """Its output has a variance of `share` in all, over the `sample` of pooled states.

        The layers' weights are a bell around `depth`, from 0 for the lowest to 1, `span` wide.
        """
        places = torch.linspace(1, 0, sample.shape[1]).flip(0)
        layers = (-(((places - depth) / span) ** 2) / 2).softmax(0)
        layers[layers < NEGLIGIBLE * layers.max()] = 0
        x, weight = sample.float(), torch.outer(layers, torch.tensor(POOLS[pool]))
        spread = x.std(0)
        weight = weight.to(x.device)[..., None] / torch.where(spread > 0, spread, torch.inf)
        mixed = (x * weight).sum((1, 2))
        scale = (share / mixed.var(0).sum().clamp(min=1e-12)).sqrt()
        return cls(weight * scale, mixed.mean(0) * scale)

    def __call__(self, pooled: Tensor, texts: Tensor) -> Tensor:
        """Return (texts, width), for those rows of `pooled`."""
        mixed = (-self.offset).repeat(len(texts), 1)
        for layer, pooling in self.weight.any(-1).nonzero().tolist():
            mixed.addcmul_(pooled[texts, layer, pooling], self.weight[layer, pooling])
        return mixed


def fit_mixtures(
    pooled: Sequence[Tensor], texts: np.ndarray, config: Mapping[str, Any]
) -> dict[int, Mixture]:
    """Return a mixture for each encoder, by its number, that has any share."""
    sample = torch.from_numpy(texts[:: -(-len(texts) // ROWS_FOR_A_SCALE)].copy())
    second = config["second_share"] if len(pooled) > 1 else 0
    parts = [(config["depth"], 1 - second), (config["second_depth"], second)]
    return {
        k: Mixture.fit(pooled[k][sample], depth, config["span"], config["pool"], share)
        for k, (depth, share) in enumerate(parts)
        if share
    }


def features(
    mixtures: Mapping[int, Mixture], pooled: Mapping[int, Tensor], texts: np.ndarray
) -> Tensor:
    """Set the encoders' mixtures side by side."""
    places = torch.from_numpy(np.array(texts))
    return torch.cat([mixture(pooled[k], places) for k, mixture in mixtures.items()], 1)
