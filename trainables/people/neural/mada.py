"""Multi-adversarial domain adaptation (Pei et al. 2018): a discriminator for each class."""

from torch import Tensor

from trainables.people.neural.base import Neural, shared_scores
from trainables.people.neural.discriminator import discriminator, user_loss
from trainables.people.neural.network import reverse_gradient
from trainables.people.neural.trainer import Step


class MADA(Neural):
    def heads(self, users: int) -> dict[str, tuple[int, ...]]:
        return {"negative": discriminator(users), "positive": discriminator(users)}

    def loss(self, step: Step) -> Tensor:
        scores = shared_scores(step)
        positive = scores.detach().sigmoid()[..., None]
        adversarial = sum(
            step.mean(user_loss(step, reverse_gradient(p * step.encoding), head))
            for head, p in (("negative", 1 - positive), ("positive", positive))
        )
        labels = step.mean(step.label_losses(scores))
        return labels + step.hyper["lambda"] * adversarial
