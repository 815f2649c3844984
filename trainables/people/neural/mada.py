"""Multi-adversarial domain adaptation (Pei et al. 2018): a discriminator for each class."""

from torch import Tensor

from trainables.people.neural.base import Neural, shared_logits
from trainables.people.neural.discriminator import discriminator, user_loss
from trainables.people.neural.network import reverse_gradient
from trainables.people.neural.trainer import Step


class MADA(Neural):
    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        return {f"side-{k}": discriminator(users) for k in range(sides)}

    def loss(self, step: Step) -> Tensor:
        logits = shared_logits(step)
        adversarial = sum(
            step.mean(user_loss(step, reverse_gradient(p * step.encoding), f"side-{k}"))
            for k, p in enumerate(logits.detach().softmax(-1).split(1, -1))
        )
        labels = step.mean(step.label_losses(step.kind.from_logits(logits)))
        return labels + step.hyper["lambda"] * adversarial
