"""The directions in which rows vary most."""

import torch
from torch import Tensor


def principal_axes(x: Tensor, count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Return `count` singular values of `x`, which has a mean of zero, and their axes."""
    if x.shape[1] <= min(count, len(x)):  # all of them, which this way takes a fraction of the time
        squares, axes = torch.linalg.eigh(x.T @ x)
        return squares.flip(0).clamp(min=0).sqrt(), axes.flip(1)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        _, sizes, axes = torch.svd_lowrank(x, min(count, *x.shape), niter=1)
    return sizes, axes
