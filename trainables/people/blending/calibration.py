"""Fit a blend on the inner folds' predictions, so that no held-out user has a say in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import nnls

from trainables.people.blending.ensemble import Blend, UserScores
from trainables.people.blending.history import with_history
from trainables.people.committee import ADAPTED
from trainables.people.data.targets import less_user_means
from trainables.people.protocol import Protocol

HISTORIES = (0.0, 0.5, 1.0, 2.0)
PERSONAL_STRENGTHS = (0.0, 1.0, 2.0, 4.0, 8.0)


def fit_blend(protocol: Protocol, users: np.ndarray, validation: Sequence[UserScores]) -> Blend:
    """`validation` has an entry for each of the training `users`.

    `history` and the methods' weights decide the order of a user's rows, so the per-user score
    chooses them. `personal` mostly moves a user's level, so the label's loss chooses it.
    """
    cohort, settings = protocol.cohort, protocol.settings
    kind, metric = protocol.kind, protocol.metric
    rows, owner = cohort.rows_of(users), cohort.owners(users)
    label, query = cohort.label[rows], cohort.query[rows]
    adapted = np.hstack([user.scores[:, ADAPTED] for user in validation])
    running = np.hstack([user.running() for user in validation])

    def mix(history: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the methods' shares, and their mixed score on the query rows."""
        smoothed = with_history(adapted, running, history).T
        shares = method_shares(smoothed, label, owner, query)
        return shares, (smoothed @ shares)[query]

    def inner_score(history: float) -> float:
        per_user = metric.by_group(mix(history)[1], label[query], owner[query])
        return metric.sign * float(np.nanmean(per_user))

    history = max(HISTORIES, key=inner_score) if settings.history == "auto" else settings.history
    shares, mixed = mix(history)
    slope, offset = kind.calibrate(mixed, label[query])
    blend = Blend(tuple((slope * shares).tolist()), offset, history, personal=0.0)
    if settings.personal != "auto":
        return replace(blend, personal=settings.personal)
    correction = np.concatenate([blend.correction(user, kind) for user in validation])[query]
    truth = torch.from_numpy(label[query].astype(float))

    def loss(personal: float) -> float:
        scores = torch.from_numpy(slope * mixed + offset + personal * correction)
        return float(kind.loss(scores, truth).mean())

    return replace(blend, personal=min(PERSONAL_STRENGTHS, key=loss))


def method_shares(
    scores: np.ndarray, label: np.ndarray, user: np.ndarray, query: np.ndarray
) -> np.ndarray:
    """Weigh the columns of `scores` by non-negative least squares, to a sum of 1.

    The score is per user, so only differences within a user say which method to trust.
    """
    shares, _ = nnls(less_user_means(scores, user)[query], less_user_means(label, user)[query])
    if not shares.any():
        return np.full(len(shares), 1 / len(shares))
    return np.asarray(shares / shares.sum())
