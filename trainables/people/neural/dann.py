"""Domain-adversarial training (Ganin et al. 2016), with users as domains."""

from torch import Tensor

from trainables.people.neural.base import Neural, label_loss
from trainables.people.neural.discriminator import discriminator, user_loss
from trainables.people.neural.network import reverse_gradient
from trainables.people.neural.trainer import Step


class DANN(Neural):
    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        return {"discriminator": discriminator(users)}

    def loss(self, step: Step) -> Tensor:
        adversarial = step.mean(user_loss(step, reverse_gradient(step.encoding)))
        return label_loss(step) + step.hyper["lambda"] * adversarial
