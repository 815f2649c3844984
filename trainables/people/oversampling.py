"""A training set, parted into each user's support and query, with SMOTE rows added to the query.

A method that wants it asks for `training.once(oversample)`. Every SMOTE ratio uses the same rows.
"""

from dataclasses import dataclass

import numpy as np

from trainables.people.data.support import balanced_support
from trainables.people.rows import TrainingSet
from trainables.people.smote import smote

EPISODE_ROWS = 128  # a longer query is dealt into several episodes, so a step's cost is bounded


@dataclass(frozen=True)
class Episode:
    """An episode is a user's support and query, as rows of the oversampled set."""

    support: np.ndarray
    real: np.ndarray
    synthetic: np.ndarray


@dataclass(frozen=True)
class OversampledSet:
    """Real rows come first. Row i lies share[i] of the way from left[i] to right[i]."""

    x: np.ndarray  # real rows only
    left: np.ndarray
    right: np.ndarray
    share: np.ndarray
    rank: np.ndarray  # a row is used at this SMOTE ratio and above; 0 for a real row
    side: np.ndarray  # the row's class or, for a graded label, whether it is high for its user
    sides: int
    target: np.ndarray  # (*kind.shape, rows)
    support_target: np.ndarray  # the same, from the label alone: all that a new user's support has
    user: np.ndarray
    episodes: list[list[Episode]]  # by user

    def rows(self, ratio: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows in use at a SMOTE ratio, and their features written out."""
        used = np.flatnonzero(self.rank <= ratio)
        left, right = self.x[self.left[used]], self.x[self.right[used]]
        return used, left + self.share[used, None].astype(left.dtype) * (right - left)


def oversample(training: TrainingSet) -> OversampledSet:
    x, users, rng = training.rows.x, training.by_user(), np.random.default_rng(training.seed)
    kind, labels = training.kind, [training.label[rows] for rows in users]
    side = np.concatenate([kind.side(label) for label in labels])
    told = np.hstack([training.scale.of_support(kind.encode(label)) for label in labels])
    every_row, zeros = np.arange(len(x)), np.zeros(len(x))
    mixes = [(every_row, every_row, zeros, zeros)]  # left, right, share and rank
    episodes: list[list[Episode]] = []
    count = len(x)
    for rows in users:
        support = rows.start + balanced_support(side[rows], kind.sides, training.support_size)
        query = np.setdiff1d(every_row[rows], support)
        parts = -(-len(query) // EPISODE_ROWS)
        episodes.append([])
        for part in range(parts):
            real = query[part::parts]
            mix = smote(x[real], side[real], int(rng.integers(2**31)))
            mixes.append((real[mix.left], real[mix.right], mix.share, mix.rank))
            episodes[-1].append(Episode(support, real, count + np.arange(len(mix.rank))))
            count += len(mix.rank)
    left, right, share, rank = (np.concatenate(column) for column in zip(*mixes, strict=True))
    target = training.target[..., left]
    target = target + share * (training.target[..., right] - target)
    user = training.rows.user[left]
    return OversampledSet(
        x, left, right, share, rank, side[left], kind.sides, target, told[..., left], user, episodes
    )
