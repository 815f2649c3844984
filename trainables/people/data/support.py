"""A user's support is the rows whose labels are given. The rest, their query, are scored."""

import numpy as np


def first_support(rows: int, size: int) -> np.ndarray:
    return np.arange(min(size, rows))


def balanced_support(is_high: np.ndarray, size: int) -> np.ndarray:
    """Take the earliest rows of each class, but at most half of a class.

    This is safe in training alone. It takes the rare class's early rows out of the query, so a
    row's position, and the support's mix of classes, predict its label.
    """
    classes = np.flatnonzero(~is_high), np.flatnonzero(is_high)
    return np.sort(np.concatenate([rows[: min(size // 2, len(rows) // 2)] for rows in classes]))
