"""Multinomial adversarial networks (Chen and Cardie 2018): the two sides take turns."""

from abc import abstractmethod

import torch
from torch import Tensor

from trainables.people.neural.base import BACKBONE, Neural, label_loss
from trainables.people.neural.discriminator import discriminator, user_loss
from trainables.people.neural.network import mlp
from trainables.people.neural.trainer import Step, Update

DISCRIMINATOR_STEPS = 5


class MAN(Neural):
    def heads(self, users: int, sides: int) -> dict[str, tuple[int, ...]]:
        return {"discriminator": discriminator(users)}

    def updates(self, sides: int) -> list[Update]:
        critic = Update(self.discriminator_loss, ("discriminator",))
        return [critic] * DISCRIMINATOR_STEPS + [Update(self.loss, BACKBONE)]

    @abstractmethod
    def discriminator_loss(self, step: Step) -> Tensor: ...


class MANNLL(MAN):
    def discriminator_loss(self, step: Step) -> Tensor:
        return step.mean(user_loss(step, step.encoding))

    def loss(self, step: Step) -> Tensor:
        return label_loss(step) - step.hyper["lambda"] * self.discriminator_loss(step)


class MANL2(MAN):
    def discriminator_loss(self, step: Step) -> Tensor:
        guess = _guess(step)
        truth = step.batch.user[:, None] == torch.arange(guess.shape[-1], device=guess.device)
        return step.mean((guess - truth.to(guess.dtype)).square().sum(-1))

    def loss(self, step: Step) -> Tensor:
        guess = _guess(step)
        from_uniform = step.mean((guess - 1 / guess.shape[-1]).square().sum(-1))
        return label_loss(step) + step.hyper["lambda"] * from_uniform


def _guess(step: Step) -> Tensor:
    return mlp(step.weights["discriminator"], step.encoding).softmax(-1)
