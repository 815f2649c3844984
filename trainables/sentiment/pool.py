"""The training side of one split, oversampled once for every configuration."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.sentiment.oversampling import smote

EPISODE_ROWS = 128  # a longer query is dealt into several episodes, so a step's cost is bounded


@dataclass(frozen=True)
class Person:
    """One training user's rows, in time order."""

    x: np.ndarray
    label: np.ndarray  # 0 or 1
    target: np.ndarray  # what to fit, between 0 and 1
    support: np.ndarray  # positions


@dataclass(frozen=True)
class Episode:
    """A user's support and query, as rows of the pool."""

    support: np.ndarray
    real: np.ndarray
    synthetic: np.ndarray


@dataclass(frozen=True)
class Pool:
    """Real rows, then synthetic ones. Row i lies share[i] of the way from left[i] to right[i]."""

    x: np.ndarray  # real rows only
    left: np.ndarray
    right: np.ndarray
    share: np.ndarray
    rank: np.ndarray  # 0 for a real row
    label: np.ndarray
    target: np.ndarray
    user: np.ndarray
    episodes: list[list[Episode]]  # by user

    def rows(self, ratio: float) -> tuple[np.ndarray, np.ndarray]:
        """The rows in use at a SMOTE ratio, and their features written out."""
        used = np.flatnonzero(self.rank <= ratio)
        left, right = self.x[self.left[used]], self.x[self.right[used]]
        return used, left + self.share[used, None].astype(left.dtype) * (right - left)


def build_pool(people: Sequence[Person], rng: np.random.Generator) -> Pool:
    x = np.concatenate([person.x for person in people])
    label = np.concatenate([person.label for person in people]).astype(int)
    target = np.concatenate([person.target for person in people])
    user = np.repeat(np.arange(len(people)), [len(person.x) for person in people])
    lefts: list[np.ndarray] = [np.arange(len(x))]
    rights = lefts.copy()
    shares: list[np.ndarray] = [np.zeros(len(x))]
    ranks = shares.copy()
    episodes: list[list[Episode]] = []
    start, end = 0, len(x)
    for person in people:
        query = start + np.setdiff1d(np.arange(len(person.x)), person.support)
        parts = -(-len(query) // EPISODE_ROWS)
        episodes.append([])
        for real in (query[part::parts] for part in range(parts)):
            recipe = smote(x[real], label[real], int(rng.integers(2**31)))
            lefts.append(real[recipe.left])
            rights.append(real[recipe.right])
            shares.append(recipe.share)
            ranks.append(recipe.rank)
            synthetic = np.arange(end, end := end + len(recipe.rank))
            episodes[-1].append(Episode(start + person.support, real, synthetic))
        start += len(person.x)
    left, right, share, rank = (np.hstack(parts) for parts in (lefts, rights, shares, ranks))
    mixed = target[left] + share * (target[right] - target[left])
    return Pool(x, left, right, share, rank, label[left], mixed, user[left], episodes)
