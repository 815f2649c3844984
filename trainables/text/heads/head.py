"""Fit a head to some texts, score others with it, and store it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays, by_number, under_prefix
from trainables.text.heads.features import Mixture, features, fit_mixtures
from trainables.text.heads.kernels import BLOCK, gram, kernel, solve

MOST_ROWS = 20_000  # in one kernel matrix, of 1.6 GB. More are fitted in parts, which are averaged
ROUGH, FINE = 0.02, 0.002  # tolerances, for a trial and for a model


@dataclass(frozen=True)
class Head:
    mixtures: dict[int, Mixture]  # by encoder
    centres: Tensor  # (rows, features), in half precision
    coefficients: Tensor  # (outputs, rows)
    offset: Tensor  # (outputs, 1)
    kernel: str
    sharpness: float

    @classmethod
    def fit(
        cls,
        pooled: Sequence[Tensor],
        texts: np.ndarray,
        target: np.ndarray,
        config: Mapping[str, Any],
    ) -> Self:
        """`texts` are rows of each encoder's `pooled` states, and `target` is (outputs, texts)."""
        mixtures = fit_mixtures(pooled, texts, config)
        centres = features(mixtures, dict(enumerate(pooled)), texts).half()
        y = torch.tensor(target, dtype=torch.float32, device=centres.device)[None]
        used = torch.ones_like(y[:, :1])
        y, mean, spread = _standardised(y, used)
        coefficients, parts = torch.zeros_like(y), -(-len(texts) // MOST_ROWS)
        for part in range(parts):
            own = slice(part, None, parts)
            matrix = gram(centres[own].float(), config["kernel"], config["sharpness"], rough=False)
            coefficients[..., own] = _solved(matrix, y[..., own], used[..., own], config, FINE)
        coefficients *= spread / parts
        return cls(
            mixtures, centres, coefficients[0], mean[0], config["kernel"], config["sharpness"]
        )

    def scores(self, pooled: Mapping[int, Tensor], texts: np.ndarray) -> np.ndarray:
        """Return (outputs, texts)."""
        centres, parts = self.centres.float(), [self.offset[:, :0]]
        for start in range(0, len(texts), BLOCK):
            x = features(self.mixtures, pooled, texts[start : start + BLOCK])
            likeness = kernel(centres, x, self.kernel, self.sharpness)
            parts.append(self.coefficients @ likeness + self.offset)
        return np.asarray(torch.cat(parts, 1).cpu().numpy())

    def save(self) -> Arrays:
        tensors = {
            "centres": self.centres,
            "coefficients": self.coefficients,
            "offset": self.offset,
        }
        for k, mixture in self.mixtures.items():
            tensors |= {f"weights/{k}": mixture.weight, f"offsets/{k}": mixture.offset}
        return {name: tensor.cpu().numpy() for name, tensor in tensors.items()}

    @classmethod
    def load(cls, arrays: Arrays, config: Mapping[str, Any], device: str) -> Self:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        weights, offsets = (
            by_number(under_prefix(name, arrays)) for name in ("weights", "offsets")
        )
        mixtures = {k: Mixture(tensor(weights[k]), tensor(offsets[k])) for k in weights}
        centres, coefficients, offset = (
            tensor(arrays[name]) for name in ("centres", "coefficients", "offset")
        )
        return cls(mixtures, centres, coefficients, offset, config["kernel"], config["sharpness"])


def cross_validated(
    x: Tensor, target: np.ndarray, used: np.ndarray, config: Mapping[str, Any]
) -> np.ndarray:
    """Return each split's scores of every row, as (splits, outputs, rows).

    `used` is (splits, rows), and True on a split's training rows.
    """
    weight = x.new_tensor(used)[:, None]
    y, mean, spread = _standardised(x.new_tensor(target)[None], weight)
    matrix = gram(x, config["kernel"], config["sharpness"], rough=True)
    scores = _solved(matrix, y, weight, config, ROUGH) @ matrix
    return np.asarray((scores * spread + mean).cpu().numpy())


def _standardised(y: Tensor, used: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Scale it to a variance of 1 on each split's training rows. Return the mean and spread too."""
    count = used.sum(-1, True)
    mean = (y * used).sum(-1, True) / count
    centred = (y - mean) * used
    spread = (centred.square().sum((1, 2), True) / count).sqrt().clamp(min=1e-30)
    return centred / spread, mean, spread


def _solved(
    matrix: Tensor, y: Tensor, used: Tensor, config: Mapping[str, Any], tolerance: float
) -> Tensor:
    gamma = config["gamma"] if config["loss"] == "focal" else 0
    return solve(matrix, y, used, config["penalty"], gamma, tolerance)
