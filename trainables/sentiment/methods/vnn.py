"""The backbone alone."""

from torch import Tensor

from trainables.sentiment.methods.neural import Neural, label_loss
from trainables.sentiment.trainer import Step


class VNN(Neural):
    def loss(self, step: Step) -> Tensor:
        return label_loss(step)
