"""A mood outlasts one row, so a user's earlier scores may count toward the present one."""

import numpy as np
import pandas as pd

MEMORY = 0.5  # what is left of a row's weight at the next one


def running_mean(values: np.ndarray, user: np.ndarray, memory: float = MEMORY) -> np.ndarray:
    """Average each value with its user's earlier ones. Rows come last, sorted by `user`."""
    if not len(user):
        return values
    by_user = pd.DataFrame(values.reshape(-1, len(user)).T).groupby(user)
    return np.asarray(by_user.ewm(alpha=1 - memory).mean().to_numpy().T.reshape(values.shape))


def with_history(scores: np.ndarray, running: np.ndarray, history: float) -> np.ndarray:
    """Average `scores`, at a weight of 1, with their `running` mean, at a weight of `history`."""
    return np.asarray((scores + history * running) / (1 + history))
