"""A mood outlasts one row, so a user's earlier scores may count toward the present one."""

import numpy as np
import pandas as pd

MEMORY = 0.5  # what is left of a row's weight at the next one


def running_mean(scores: np.ndarray) -> np.ndarray:
    """Average each of one user's scores, as (methods, rows), with those before it."""
    return pd.DataFrame(scores.T).ewm(alpha=1 - MEMORY).mean().to_numpy().T


def with_history(scores: np.ndarray, running: np.ndarray, history: float) -> np.ndarray:
    """Average `scores`, at a weight of 1, with their `running` mean, at a weight of `history`."""
    return np.asarray((scores + history * running) / (1 + history))
