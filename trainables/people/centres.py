"""Points to put kernels around, which are like the rows but are none of them."""

import torch
from torch import Tensor

from trainables.people.principal_axes import principal_axes

SPREAD = 0.5  # of the rows' own; nearer the middle, each centre is felt by more rows


def random_centres(x: Tensor, most: int, seed: int) -> Tensor:
    """Draw from a Gaussian along the principal axes of `x`, which has a mean of zero."""
    count = min(most, 2 * len(x))
    sizes, axes = principal_axes(x, count, seed)
    generator = torch.Generator().manual_seed(seed + 1)
    draws = torch.randn(count, len(sizes), dtype=x.dtype, generator=generator)
    return SPREAD * (draws * sizes / len(x) ** 0.5) @ axes.T
