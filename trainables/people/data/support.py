"""A user's support is the rows whose labels are given. The rest, their query, are scored."""

import numpy as np


def balanced_support(side: np.ndarray, sides: int, size: int) -> np.ndarray:
    """Take the earliest rows of each class, but at most half of a class.

    This is safe in training alone. It takes the rare class's early rows out of the query, so a
    row's position, and the support's mix of classes, predict its label.
    """
    each = max(size // sides, 1) if size >= 2 else 0
    classes = [np.flatnonzero(side == one) for one in range(sides)]
    return np.sort(np.concatenate([rows[: min(each, len(rows) // 2)] for rows in classes]))


def earlier_rows(time: np.ndarray) -> np.ndarray:
    """Count the rows before each of one user's. A row at the same `time` is not before it."""
    return np.searchsorted(time, time)
