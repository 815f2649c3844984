"""Multi-adversarial domain adaptation (Pei et al. 2018): a discriminator for each class."""

from torch import Tensor

from trainables.sentiment.methods.discriminator import discriminator, user_loss
from trainables.sentiment.methods.neural import Neural, cross_entropy, shared_scores
from trainables.sentiment.network import reverse_gradient
from trainables.sentiment.trainer import Step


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
        labels = step.mean(cross_entropy(scores, step.batch.target))
        return labels + step.hyper["lambda"] * adversarial
