"""The distance between rows that every RBF kernel here uses."""

from torch import Tensor


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Return squared distances over the number of features, so that γ is near 1 at any width."""
    lengths = a.square().sum(1)[:, None] + b.square().sum(1)
    scale = 1 / a.shape[1]
    return lengths.addmm_(a, b.T, beta=scale, alpha=-2 * scale).clamp_(min=0)
