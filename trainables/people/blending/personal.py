"""A Gaussian process for one user's departure from the model that everyone shares."""

import numpy as np
import torch
from torch import Tensor

from trainables.people.distances import distances

GAMMA, RIDGE = 0.3, 3.0


def support_gain(x: np.ndarray, support: np.ndarray) -> np.ndarray:
    """Return, as (rows, support), how much of each support row's error each row should share."""
    centres = torch.from_numpy(support)

    def kernel(rows: Tensor) -> Tensor:
        return (distances(rows, centres) * -GAMMA).exp() + 1  # the 1 is the user's own level

    covariance = kernel(centres) + RIDGE * torch.eye(len(centres))
    return np.asarray(torch.linalg.solve(covariance, kernel(torch.from_numpy(x)).T).T.numpy())
