"""Each loss is a weighted mean of the label's own: squared error, or cross-entropy."""

import torch
import torch.nn.functional as F
from torch import Tensor

from trainables.labels.kinds import Binary, Graded, LabelKind


def focal_weights(error: Tensor, gamma: float) -> Tensor:
    """Focal-R (Yang et al. 2021), which does what the paper intends. At γ = 0 all are 1."""
    return (2 * error.abs().sigmoid() - 1) ** gamma


def text_loss(
    name: str,
    kind: LabelKind,
    scores: Tensor,
    target: Tensor,
    present: Tensor,
    gamma: float,
    spread: float,
) -> Tensor:
    """`scores` and `target` are (outputs, texts), and `present` is 0 on a batch's padding.

    A graded label's errors count in `spread`s, so any scale works.
    """
    if isinstance(kind, Graded):
        error = (scores[0] - target[0]) / spread
        losses = error.square()
    elif isinstance(kind, Binary):
        error, losses = scores[0].sigmoid() - target[0], kind.loss(scores, target[0])[0]
    else:
        error, losses = (scores.softmax(0) - target).norm(dim=0), kind.loss(scores[None], target)[0]
    weight = present / present.sum()
    if name == "focal":
        weight = present * focal_weights(error.detach(), gamma)
        weight = weight / weight.sum().clamp(min=1e-30)
    elif name == "focal-paper" and isinstance(kind, Graded):
        # Eq. 2 as printed. The cosine of two scalars is ±1, so this factor is 1 for every γ.
        cosine = F.cosine_similarity(scores.detach().T, target.T)
        weight = weight * torch.where(cosine < 0, cosine.abs() ** gamma, 1)
    return (weight * losses).sum()
