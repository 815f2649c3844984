"""From committees' scores to a probability: earlier exchanges, weights, the user's support."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import expit
from torch import Tensor

from trainables.sentiment.committee import ADAPTED, SHARED
from trainables.sentiment.methods.kernel import distances

MEMORY = 0.5  # what is left of an exchange's weight at the next one
PERSONAL_GAMMA, PERSONAL_RIDGE = 0.3, 3.0


def running_mean(scores: np.ndarray) -> np.ndarray:
    """(methods, 2, one user's rows) -> (methods, rows): a mood outlasts an exchange.

    It is of the unadapted scores: adapted ones would tell where the support sat.
    """
    return pd.DataFrame(scores[:, SHARED].T).ewm(alpha=1 - MEMORY).mean().to_numpy().T


def with_history(scores: np.ndarray, earlier: np.ndarray, history: float) -> np.ndarray:
    """(methods, rows): the adapted scores, with a weight of `history` on the `earlier` ones."""
    return np.asarray((scores[:, ADAPTED] + history * earlier) / (1 + history))


def support_gain(x: Tensor, support: Tensor) -> np.ndarray:
    """(rows, support): how much of the error on each support row a row should correct for.

    This is a Gaussian process for one user's departure from the shared model.
    """

    def kernel(a: Tensor) -> Tensor:
        return (distances(a, support) * -PERSONAL_GAMMA).exp() + 1

    noise = PERSONAL_RIDGE * torch.eye(len(support), device=x.device)
    return np.asarray(torch.linalg.solve(kernel(support) + noise, kernel(x).T).T.cpu().numpy())


@dataclass(frozen=True)
class Scored:
    """What the committees said of one user's rows, and all that is known of the user."""

    scores: np.ndarray  # (methods, 2, rows)
    on_support: np.ndarray  # (methods, 2, support)
    label: np.ndarray  # the support's
    gain: np.ndarray  # (rows, support)
    in_sequence: bool = True  # if not, no row's answer depends on another's

    def earlier(self) -> np.ndarray:
        return running_mean(self.scores) if self.in_sequence else self.scores[:, SHARED]


@dataclass(frozen=True)
class Blend:
    weights: Sequence[float]  # by method
    offset: float
    history: float
    personal: float

    def probabilities(self, user: Scored) -> np.ndarray:
        odds = self.weights @ with_history(user.scores, user.earlier(), self.history) + self.offset
        return np.asarray(expit(odds + self.personal * self.correction(user)))

    def correction(self, user: Scored) -> np.ndarray:
        """For each row, the part of the errors on the support that it is expected to share."""
        error = user.label - expit(self.weights @ user.on_support[:, SHARED] + self.offset)
        return np.asarray(user.gain @ error)
