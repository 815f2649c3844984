"""What a user's support says of their departure from the model that everyone shares.

A Gaussian process carries the errors on the support to the rows that are like it. Where the support
grows with time, the user's level so far and their latest errors may count too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from torch import Tensor

from trainables.people.blending.history import running_mean
from trainables.people.distances import distances
from trainables.people.rows import NewUser

GAMMA, RIDGE = 0.3, 3.0
WINDOW = 64  # of a support that grows, the process sees the latest 64 to 128 rows
MEMORIES = (0.0, 0.5, 0.85)  # of the running means of a user's errors


@dataclass(frozen=True)
class Supports:
    """It holds several users end to end: the rows to predict, and apart from them their support."""

    user: np.ndarray  # of each row, from 0
    known: np.ndarray  # for each row, how many of its user's support rows it may use
    gain: sparse.csr_array  # (rows, support): how much of each error each row should share
    first_gain: sparse.csr_array  # the same, had the support never grown past its first rows
    owner: np.ndarray  # the user of each support row
    label: np.ndarray  # of each support row

    def on_similar_rows(self, errors: np.ndarray) -> np.ndarray:
        """Take errors, as (*kind.shape, support), to the part that each row is likely to share."""
        return np.asarray(self.gain @ errors.T).T

    def so_far(self, errors: np.ndarray) -> np.ndarray:
        """Return (terms, *kind.shape, rows).

        The first is `on_similar_rows` of the first rows alone. Then come the mean of the earlier
        errors, and their running means.
        """
        by_user = pd.DataFrame(np.atleast_2d(errors).T).groupby(self.owner)
        counts = by_user.cumcount().to_numpy() + 1
        level = by_user.cumsum().to_numpy().T.reshape(errors.shape) / (counts + RIDGE)
        terms = np.stack([level, *(running_mean(errors, self.owner, m) for m in MEMORIES)])
        latest = np.searchsorted(self.owner, self.user) + self.known - 1
        before_any = np.zeros((*terms.shape[:-1], 1))
        terms = np.concatenate([terms, before_any], -1)[..., np.where(self.known > 0, latest, -1)]
        return np.concatenate([[(self.first_gain @ errors.T).T], terms])


def gather_supports(users: Sequence[NewUser], first_rows: int) -> Supports:
    """The features of the `users` are on the scale on which rows count as alike."""
    known, gains, first_gains = [], [], []
    for user in users:
        x, support, shots = user.rows.x, user.support.rows.x, len(user.support.label)
        if user.support.known is None:
            known.append(np.full(len(x), shots))
            gains.append(_gain(x, support, known[-1], shots))
        else:
            known.append(user.support.known)
            gains.append(_gain(x, support, known[-1], WINDOW))
            first = _gain(x, support[:first_rows], known[-1].clip(max=first_rows), first_rows)
            first.resize(len(x), shots)
            first_gains.append(first)
    numbers, gain = np.arange(len(users)), sparse.block_diag(gains, format="csr")
    return Supports(
        user=np.repeat(numbers, [len(user.rows) for user in users]),
        known=np.concatenate(known),
        gain=gain,
        first_gain=sparse.block_diag(first_gains, format="csr") if first_gains else gain,
        owner=np.repeat(numbers, [len(user.support.label) for user in users]),
        label=np.concatenate([user.support.label for user in users]),
    )


def _gain(x: np.ndarray, support: np.ndarray, known: np.ndarray, window: int) -> sparse.coo_array:
    """Row i is predicted from the first `known[i]` support rows, and `known` never falls.

    The start of a Cholesky factor is the factor of the start, so one serves a `window` of rows.
    """
    places = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
    for start in range(0, len(support), window or 1):
        begin, end = np.searchsorted(known, [start, start + window], side="right")
        first = max(start - window, 0)
        centres = support[first : start + window]
        factor = torch.linalg.cholesky(_kernel(centres, centres) + RIDGE * torch.eye(len(centres)))
        whitened = torch.linalg.solve_triangular(
            factor, _kernel(centres, x[begin:end]), upper=False
        )
        is_known = first + np.arange(len(centres))[:, None] < known[begin:end]
        whitened *= torch.from_numpy(is_known)
        gain = torch.linalg.solve_triangular(factor.T, whitened, upper=True).numpy()
        centre, row = np.nonzero(is_known)
        places.append((gain[is_known], begin + row, first + centre))
    values, rows, columns = map(np.concatenate, zip(*places, strict=True))
    return sparse.coo_array((values, (rows, columns)), shape=(len(x), len(support)))


def _kernel(a: np.ndarray, b: np.ndarray) -> Tensor:
    squared = distances(torch.from_numpy(a).double(), torch.from_numpy(b).double())
    return (squared * -GAMMA).exp() + 1  # the 1 is the user's own level
