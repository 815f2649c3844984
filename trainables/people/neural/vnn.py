"""The backbone alone."""

from torch import Tensor

from trainables.people.neural.base import Neural, label_loss
from trainables.people.neural.trainer import Step


class VNN(Neural):
    def loss(self, step: Step) -> Tensor:
        return label_loss(step)
