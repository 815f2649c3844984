"""What a user's support says of their departure from the model that everyone shares.

A Gaussian process carries the errors on the support to the rows that are like it. Where the support
grows with time, the user's level so far and their latest errors may count too.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import sparse

from trainables.people.blending.history import running_mean
from trainables.people.blending.terms import PersonalTerms
from trainables.people.questions import Questions

PRIOR_ROWS = 3.0  # of no error, toward which the mean of a user's errors is shrunk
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
        level = by_user.cumsum().to_numpy().T.reshape(errors.shape) / (counts + PRIOR_ROWS)
        terms = np.stack([level, *(running_mean(errors, self.owner, m) for m in MEMORIES)])
        latest = np.searchsorted(self.owner, self.user) + self.known - 1
        before_any = np.zeros((*terms.shape[:-1], 1))
        terms = np.concatenate([terms, before_any], -1)[..., np.where(self.known > 0, latest, -1)]
        return np.concatenate([[(self.first_gain @ errors.T).T], terms])


def gather_supports(questions: Questions, terms: PersonalTerms | None, first_rows: int) -> Supports:
    """With no `terms`, no row shares any error."""
    users, known = questions.users, questions.known()
    support = np.concatenate([user.support for user in users])
    gains, first_gains = [sparse.coo_array((len(known), len(support)))], []
    if terms and len(support):
        gains = []
        for user in questions.seen_through(terms.inputs):
            x, told, so_far = user.rows.x, user.support.rows.x, user.support.known
            if so_far is None:
                gains.append(_gain(terms, x, told, np.full(len(x), len(told)), len(told)))
                continue
            gains.append(_gain(terms, x, told, so_far, WINDOW))
            first = _gain(terms, x, told[:first_rows], so_far.clip(max=first_rows), first_rows)
            first.resize(len(x), len(told))
            first_gains.append(first)
    numbers, gain = np.arange(len(users)), sparse.block_diag(gains, format="csr")
    return Supports(
        user=np.repeat(numbers, [len(user.rows) for user in users]),
        known=known,
        gain=gain,
        first_gain=sparse.block_diag(first_gains, format="csr") if first_gains else gain,
        owner=np.repeat(numbers, [len(user.support) for user in users]),
        label=questions.label[support],
    )


def _gain(
    terms: PersonalTerms, x: np.ndarray, support: np.ndarray, known: np.ndarray, window: int
) -> sparse.coo_array:
    """Row i is predicted from the first `known[i]` support rows.

    The start of a Cholesky factor is the factor of the start, so one serves a `window` of rows.
    """
    places = [(np.zeros(0), np.zeros(0, int), np.zeros(0, int))]
    for start in range(0, len(support), window or 1):
        served = np.flatnonzero((start < known) & (known <= start + window))
        first = max(start - window, 0)
        centres = support[first : start + window]
        among, to_rows = terms.covariances(centres, x[served])
        factor = torch.linalg.cholesky(among)
        whitened = torch.linalg.solve_triangular(factor, to_rows, upper=False)
        is_known = first + np.arange(len(centres))[:, None] < known[served]
        whitened *= torch.from_numpy(is_known)
        gain = torch.linalg.solve_triangular(factor.T, whitened, upper=True).numpy()
        centre, row = np.nonzero(is_known)
        places.append((gain[is_known], served[row], first + centre))
    values, rows, columns = map(np.concatenate, zip(*places, strict=True))
    return sparse.coo_array((values, (rows, columns)), shape=(len(x), len(support)))
