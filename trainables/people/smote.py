"""SMOTE, kept as mixes: which two real rows each synthetic row mixes, and in what share.

A network's first layer is linear, so it only needs to see the real rows.
"""

from dataclasses import dataclass

import numpy as np
from imblearn.over_sampling import SMOTE
from sklearn.neighbors import NearestNeighbors

NEIGHBOURS = 5


@dataclass(frozen=True)
class Mixes:
    left: np.ndarray
    right: np.ndarray
    share: np.ndarray  # of the right row
    rank: np.ndarray  # in (0, 1): a row is used when its rank is at most the SMOTE ratio


def smote(x: np.ndarray, label: np.ndarray, seed: int) -> Mixes:
    """Draw rows that fill each class up to the largest. A lone row has nothing to mix with."""
    counts = np.bincount(label)
    parts = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0))]
    for small in np.flatnonzero((counts >= 2) & (counts < counts.max())):
        rows = np.flatnonzero((label == small) | (label == counts.argmax()))
        mixes = _balance_two(x[rows], label[rows], counts[small], seed)
        parts.append((rows[mixes.left], rows[mixes.right], mixes.share, mixes.rank))
    return Mixes(*map(np.concatenate, zip(*parts, strict=True)))


def _balance_two(x: np.ndarray, label: np.ndarray, minority: int, seed: int) -> Mixes:
    # imbalanced-learn does not return its mixing weights. An identity matrix beside the features
    # records them, and adds the same 2 to every squared distance, so no neighbour changes.
    neighbours = NearestNeighbors(n_neighbors=min(NEIGHBOURS, minority - 1) + 1, algorithm="brute")
    sampler = SMOTE(k_neighbors=neighbours, random_state=seed)
    mixed, _ = sampler.fit_resample(np.hstack([x, np.eye(len(x))]), label)
    weights = mixed[len(x) :, x.shape[1] :]
    right, left = np.argsort(weights, axis=1)[:, -2:].T
    count = len(weights)
    return Mixes(left, right, weights[np.arange(count), right], (np.arange(count) + 0.5) / count)
