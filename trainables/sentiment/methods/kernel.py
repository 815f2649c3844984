"""Methods whose score is a sum of RBF kernels around some centres."""

import torch
from torch import Tensor

from trainables.sentiment.method import Method, State


def distances(a: Tensor, b: Tensor) -> Tensor:
    """Squared, and divided by the number of features, so that `gamma` is near 1 at any width."""
    lengths = a.square().sum(1)[:, None] + b.square().sum(1)
    scale = 1 / a.shape[1]
    return lengths.addmm_(a, b.T, beta=scale, alpha=-2 * scale).clamp_(min=0)


class KernelMethod(Method):
    """State: centres (rows, features), coefficients (members, rows), gamma and bias (members,)."""

    seeded = False

    def score(self, state: State, x: Tensor) -> Tensor:
        squared = distances(x, state["centres"])
        members = zip(state["gamma"], state["coefficients"], state["bias"], strict=True)
        return torch.stack([(squared * -gamma).exp_() @ c + bias for gamma, c, bias in members])
