"""Who is trained on, who is scored, and which of a user's rows are support."""

import numpy as np
from sklearn.model_selection import KFold

ITEM_FOLDS = 3


def deal(members: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """The members of each fold, with each of their `groups` kept together."""
    distinct = np.unique(groups)
    dealt = KFold(folds, shuffle=True, random_state=seed).split(distinct)
    return [members[np.isin(groups, distinct[held])] for _, held in dealt]


def item_folds(item: np.ndarray, seed: int) -> np.ndarray:
    """The fold in which each row's item is held out."""
    rows, fold = np.arange(len(item)), np.zeros(len(item), int)
    for number, held in enumerate(deal(rows, item, ITEM_FOLDS, seed)):
        fold[held] = number
    return fold


def support_rows(label: np.ndarray, protocol: str, size: int) -> np.ndarray:
    """Positions of the support among one user's rows, which are in time order.

    `balanced` is the paper's, and is safe in training alone. It takes the rare class's early rows
    out of the query, so a row's position, and the support's mix of classes, predict its label.
    """
    if protocol == "first":
        return np.arange(min(size, len(label)))
    classes = np.flatnonzero(label == 0), np.flatnonzero(label == 1)
    return np.sort(np.concatenate([rows[: min(size // 2, len(rows) // 2)] for rows in classes]))
