"""Each loss is a weighted mean of squared errors. These are the weights."""

import torch
import torch.nn.functional as F
from torch import Tensor


def regression_loss(
    name: str, prediction: Tensor, label: Tensor, present: Tensor, gamma: float, spread: float
) -> Tensor:
    """`present` is 0 on a batch's padding. Errors count in `spread`s, so any label scale works."""
    error = (prediction - label) / spread
    weight = present / present.sum()
    if name == "focal":
        # Focal-R (Yang et al. 2021), which does what the paper intends. At γ = 0 it is MSE.
        weight = present * (2 * error.detach().abs().sigmoid() - 1) ** gamma
        weight = weight / weight.sum().clamp(min=1e-30)
    elif name == "focal-paper":
        # Eq. 2 as printed. The cosine of two scalars is ±1, so this factor is 1 for every γ.
        cosine = F.cosine_similarity(prediction.detach()[:, None], label[:, None])
        weight = weight * torch.where(cosine < 0, cosine.abs() ** gamma, 1)
    return (weight * error.square()).sum()
