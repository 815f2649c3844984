"""MetaDACNN (Li, Takeda and Hara): per-user adaptation and an adversarial contrastive loss."""

import torch
import torch.nn.functional as F
from torch import Tensor

from trainables.people.neural.base import Meta
from trainables.people.neural.network import ENCODER, mlp, reverse_gradient
from trainables.people.neural.trainer import Step


class MetaDACNN(Meta):
    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        return {"projection": (ENCODER[-1], 32, 16)}

    def loss(self, step: Step) -> Tensor:
        """Average Eq. 7 over the ordered pairs of the batch's users.

        As printed, Eq. 8 has the encoder ascend all of it. Only the contrastive term is reversed.
        """
        query, by_class = slice(step.batch.support, None), (step.kind.sides, -1)
        latent = mlp(step.weights["projection"], reverse_gradient(step.encoded))  # Eq. 6
        contrastive = contrastive_loss(
            step.batch.lay_out(F.normalize(latent, dim=-1), query).unflatten(2, by_class),
            step.weight[:, :, query].unflatten(2, by_class),
            step.hyper["tau"],
        )
        return 2 * self.query_loss(step) + step.hyper["lambda"] * contrastive


def contrastive_loss(e: Tensor, weight: Tensor, tau: Tensor) -> Tensor:
    """Average Eq. 5 over ordered pairs of users.

    e       (members, users, class, rows, width) unit vectors
    weight  (members, users, class, rows) 1 for a row that is there, 0 for padding

    A row alone in its user's class has an empty denominator, so it is no anchor. The numerator's
    logarithm is linear in each row, so sums over a class stand in for the loop over pairs.
    """
    users, tau = e.shape[1], tau[:, None, None, None]
    counts = weight.sum(-1, keepdim=True)
    share = weight / counts.sum(2, keepdim=True).clamp(min=1)
    anchor = share * (counts > 1)

    def of_others(by_user: Tensor) -> Tensor:
        return by_user.sum(1, keepdim=True) - by_user

    anchors, centres = (torch.stack([anchor, share], -2) @ e).unbind(-2)
    pull = anchors * of_others(centres) / tau
    push = anchor * _log_denominator(e, weight, tau) * of_others(share.sum(-1, keepdim=True))
    return (push.sum((1, 2, 3)) - pull.sum((1, 2, 3))) / max(users * (users - 1), 1)


def _log_denominator(e: Tensor, weight: Tensor, tau: Tensor) -> Tensor:
    """Return log Σₖ exp(eᵢ·eₖ/τ) over the other rows of row i's user and class.

    The rows × rows matrix is the costly part, so autograd is kept away from it: with the terms
    held fixed, Σₖ termᵢₖ·eᵢ·eₖ/τ has the same gradient as their sum.
    """
    scaled = e / tau[..., None]
    with torch.no_grad():
        terms = (scaled @ e.mT).sub_(1 / tau[..., None]).exp_()  # a cosine is at most 1
        terms.diagonal(dim1=-2, dim2=-1).zero_()
    sums = terms @ (torch.cat([e, torch.ones_like(e[..., :1])], -1) * weight[..., None])
    total = sums[..., -1].detach()
    total = torch.where(total > 0, total, 1)
    slope = (scaled * sums[..., :-1]).sum(-1) / total
    return total.log() + 1 / tau + slope - slope.detach()
