"""From committees' scores to a probability: earlier exchanges, weights, the user's support."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from trainables.sentiment.cohort import Cohort, centred
from trainables.sentiment.committee import ADAPTED, SHARED
from trainables.sentiment.methods.kernel import distances

MEMORY = 0.5  # what is left of an exchange's weight at the next one
PERSONAL_GAMMA, PERSONAL_RIDGE = 0.3, 3.0


def with_history(scores: np.ndarray, history: float) -> np.ndarray:
    """(methods, 2, one user's rows) -> (methods, rows): a mood outlasts an exchange.

    The running mean is of the unadapted scores: adapted ones would tell where the support sat.
    """
    earlier = pd.DataFrame(scores[:, SHARED].T).ewm(alpha=1 - MEMORY).mean().to_numpy().T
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
class Blend:
    weights: tuple[float, ...]  # by method
    offset: float
    history: float
    personal: float

    def probabilities(
        self, scores: np.ndarray, on_support: np.ndarray, label: np.ndarray, gain: np.ndarray
    ) -> np.ndarray:
        """One user's. Both kinds of scores are (methods, 2, rows); `label` is the support's."""
        odds = self.weights @ with_history(scores, self.history) + self.offset
        error = label - expit(self.weights @ on_support[:, SHARED] + self.offset)
        return np.asarray(expit(odds + self.personal * gain @ error))


def fit_blend(cohort: Cohort, users: np.ndarray, validation: Sequence[np.ndarray]) -> Blend:
    """Weigh the methods, and calibrate, on their inner-fold scores of the training `users`."""
    settings, rows = cohort.settings, cohort.rows_of(users)
    starts = np.r_[0, np.cumsum(np.diff(cohort.starts)[users])]
    by_user = np.split(np.stack(validation), starts[1:-1], axis=-1)
    scores = np.hstack([with_history(own, settings.history) for own in by_user]).T
    query, label = cohort.query[rows], cohort.label[rows]
    # The score is per user, so only differences within a user say which method to trust.
    shares, _ = nnls(centred(scores, starts)[query], centred(label, starts)[query])
    shares = shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))
    curve = LogisticRegression().fit((scores @ shares)[query, None], label[query])
    slope = max(float(curve.coef_[0, 0]), 0.01)  # calibration never turns a ranking over
    weights = tuple((slope * shares).tolist())
    return Blend(weights, float(curve.intercept_[0]), settings.history, settings.personal)
