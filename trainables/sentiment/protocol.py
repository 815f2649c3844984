"""Who is trained on, who is scored, and which of a user's rows are support."""

import numpy as np
from sklearn.model_selection import KFold


def deal(users: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """The users of each fold. Labels play no part, so they cannot leak through the split."""
    return [users[held] for _, held in KFold(folds, shuffle=True, random_state=seed).split(users)]


def support_rows(label: np.ndarray, protocol: str, size: int) -> np.ndarray:
    """Positions of the support among one user's rows, which are in time order."""
    if protocol == "first":
        return np.arange(min(size, len(label)))
    classes = np.flatnonzero(label == 0), np.flatnonzero(label == 1)
    return np.sort(np.concatenate([rows[: min(size // 2, len(rows) // 2)] for rows in classes]))
