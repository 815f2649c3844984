"""Low-rank adapters (Hu et al., "LoRA", 2021), which train beside a layer's frozen weights.

A step then needs no gradient for those weights, and a model is a few megabytes of its own.
"""

from collections.abc import Iterable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Adapter(nn.Module):
    """It starts at zero, so the layer is at first as it was pretrained."""

    def __init__(self, linear: nn.Linear, rank: int) -> None:
        super().__init__()
        self.down = nn.Parameter(torch.randn(rank, linear.in_features) / linear.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(linear.out_features, rank))

    def added(self, linear: nn.Module, inputs: tuple[Tensor], output: Tensor) -> Tensor:
        low = F.linear(inputs[0], self.down).flatten(0, -2)
        return torch.addmm(output.flatten(0, -2), low, self.up.T).view_as(output)


def add_adapters(modules: Iterable[nn.Module], rank: int) -> None:
    """Give one to every linear layer within the `modules`."""
    for linear in [own for module in modules for own in module.modules()]:
        if isinstance(linear, nn.Linear):
            linear.adapter = adapter = Adapter(linear, rank).to(linear.weight.device)
            linear.register_forward_hook(adapter.added)
