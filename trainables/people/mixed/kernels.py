"""How alike two rows' labels are, for anyone and for one user.

Rows are (..., rows, columns), as GroupedInputs makes them: the features, and then the codes.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from trainables.core.arrays import Arrays

USUAL_SUPPORT = 10


def bell(a: Tensor, b: Tensor) -> Tensor:
    """Return the RBF kernel of a width of 1 between each row of `a` and each of `b`."""
    halves = a.square().sum(-1)[..., :, None] / 2 + b.square().sum(-1)[..., None, :] / 2
    return (a @ b.mT - halves).clamp(max=0).exp()


@dataclass(frozen=True)
class Kernel:
    """It is a sum of terms, and each tensor but `nearness` scales one of them."""

    level: Tensor  # the variance of a constant
    curved: Tensor  # the variance of a smooth function
    nearness: Tensor  # (features,), the inverse of that function's length scales
    slopes: Tensor  # (features,), the spread of a linear function's coefficients
    tastes: Tensor  # (1 + features, rank): the level and the slopes may also move together
    same_code: Tensor  # (codes,), the variance of an effect for each level of a large category

    @property
    def features(self) -> int:
        return len(self.slopes)

    def __call__(self, a: Tensor, b: Tensor) -> Tensor:
        x, y = a[..., : self.features], b[..., : self.features]
        covariance = self.level + (x * self.slopes.square()) @ y.mT
        if self.curved:
            covariance = covariance + self.curved * bell(x * self.nearness, y * self.nearness)
        if self.tastes.shape[1]:
            covariance = covariance + self._along_tastes(x) @ self._along_tastes(y).mT
        for column, variance in enumerate(self.same_code, self.features):
            code = a[..., :, None, column]
            covariance = covariance + variance * ((code == b[..., None, :, column]) & (code >= 0))
        return covariance

    def _along_tastes(self, x: Tensor) -> Tensor:
        return self.tastes[0] + x @ self.tastes[1:]

    def with_leading(self, slopes: Tensor, tastes: Tensor | None = None) -> Self:
        """Return it for rows that have more columns in front, each with one of these `slopes`."""
        if tastes is None:
            tastes = slopes.new_zeros(1 + len(slopes) + self.features, 0)
        nearness = F.pad(self.nearness, (len(slopes), 0))
        slopes = torch.cat([slopes, self.slopes])
        return replace(self, nearness=nearness, slopes=slopes, tastes=tastes)

    def save(self) -> Arrays:
        return {name: tensor.numpy() for name, tensor in vars(self).items()}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(**{own.name: torch.from_numpy(arrays[own.name]) for own in fields(cls)})


@dataclass(frozen=True)
class Noise:
    """Part of a user's noise is fresh at each row, and part is a mood that fades."""

    fresh: Tensor
    mood: Tensor
    span: Tensor  # the rows over which a mood fades

    def __call__(self, order: Tensor) -> Tensor:
        gap = (order[..., :, None] - order[..., None, :]).abs()
        return self.fresh * torch.eye(order.shape[-1]) + self.mood * (-gap / self.span).exp()

    def in_a_support(self) -> float:
        """Return the fresh noise that would blur the mean of a support as much.

        With this in its place, a prediction does not need to know when the support was given.
        """
        return float(self(torch.arange(USUAL_SUPPORT)).sum()) / USUAL_SUPPORT
