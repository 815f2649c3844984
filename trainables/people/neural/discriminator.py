"""The head that tells users apart, for the methods that treat users as domains."""

from torch import Tensor

from trainables.people.neural.network import ENCODER, mlp
from trainables.people.neural.trainer import Step


def discriminator(users: int) -> tuple[int, ...]:
    """Return the widths of MetaDACNN's projection head, with an output for each training user."""
    return (ENCODER[-1], 32, 16, users)


def user_loss(step: Step, h: Tensor, head: str = "discriminator") -> Tensor:
    """Return the cross-entropy of the head's guess at whose row each row of `h` is."""
    guess = mlp(step.weights[head], h).log_softmax(-1)
    truth = step.batch.user.expand(guess.shape[:-1])
    return -guess.gather(-1, truth[..., None])[..., 0]
