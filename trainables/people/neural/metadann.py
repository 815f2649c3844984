"""MetaDACNN with DANN's discriminator in place of the contrastive loss."""

from torch import Tensor

from trainables.people.neural.base import Meta
from trainables.people.neural.discriminator import discriminator, user_loss
from trainables.people.neural.network import reverse_gradient
from trainables.people.neural.trainer import Step


class MetaDANN(Meta):
    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        return {"discriminator": discriminator(users)}

    def loss(self, step: Step) -> Tensor:
        query = slice(step.batch.support, None)
        adversarial = step.mean(user_loss(step, reverse_gradient(step.encoding)), query)
        return self.query_loss(step) + step.hyper["lambda"] * adversarial
