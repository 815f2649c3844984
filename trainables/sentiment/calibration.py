"""Fit a blend on the inner folds' predictions, so that no held-out user has a say in it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import brentq, nnls
from scipy.special import expit, log_expit
from sklearn.linear_model import LogisticRegression

from trainables.sentiment.blend import Blend, Scored, with_history
from trainables.sentiment.cohort import Cohort, centred
from trainables.sentiment.scoring import grouped_auc

HISTORIES = (0.0, 0.5, 1.0, 2.0)
PERSONAL_STRENGTHS = (0.0, 1.0, 2.0, 4.0, 8.0)


def fit_blend(cohort: Cohort, users: np.ndarray, validation: Sequence[Scored]) -> Blend:
    """`validation` has an entry for each of the training `users`.

    `history` and the methods' weights decide the order of a user's rows, so the per-user score
    chooses them. `personal` mostly moves a user's level, so the log loss chooses it.
    """
    settings, rows = cohort.settings, cohort.rows_of(users)
    sizes = np.diff(cohort.starts)[users]
    starts, query = np.r_[0, np.cumsum(sizes)], cohort.query[rows]
    label, owner = cohort.label[rows], np.repeat(np.arange(len(users)), sizes)
    scores = np.concatenate([user.scores for user in validation], axis=-1)
    earlier = np.hstack([user.earlier() for user in validation])

    def weighed(history: float) -> tuple[np.ndarray, np.ndarray]:
        """The methods' shares, and their mix on the query rows."""
        smoothed = with_history(scores, earlier, history).T
        # The score is per user, so only differences within a user say which method to trust.
        shares, _ = nnls(centred(smoothed, starts)[query], centred(label, starts)[query])
        shares = shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))
        return shares, (smoothed @ shares)[query]

    def inner_score(history: float) -> float:
        return float(np.nanmean(grouped_auc(weighed(history)[1], label[query], owner[query])))

    history = max(HISTORIES, key=inner_score) if settings.history == "auto" else settings.history
    shares, mixed = weighed(history)
    slope, offset = calibrate(mixed, label[query])
    blend = Blend(tuple((slope * shares).tolist()), offset, history, 0.0)
    if settings.personal != "auto":
        return replace(blend, personal=settings.personal)
    correction = np.concatenate([blend.correction(user) for user in validation])[query]

    def log_loss(personal: float) -> float:
        odds = slope * mixed + offset + personal * correction
        return float(-log_expit(np.where(label[query], odds, -odds)).mean())

    return replace(blend, personal=min(PERSONAL_STRENGTHS, key=log_loss))


def calibrate(score: np.ndarray, label: np.ndarray) -> tuple[float, float]:
    """The slope and the offset that turn `score` into log-odds.

    The slope is at least two of its standard errors. A negative one would turn the ranking over.
    With a flat one, pooled rows would be ranked by their folds' offsets alone, which is worse than
    chance: a fold with more positives leaves fewer to train on.
    """
    share = label.mean()
    standard_error = 1 / np.sqrt(len(label) * share * (1 - share) * max(score.var(), 1e-6))
    fitted = LogisticRegression().fit(score[:, None], label).coef_[0, 0]
    slope = float(max(fitted, 2 * standard_error))
    reach = slope * np.abs(score).max() + 30
    offset = brentq(lambda offset: expit(slope * score + offset).mean() - share, -reach, reach)
    return slope, float(offset)
