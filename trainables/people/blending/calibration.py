"""Fit a blend on the inner folds' predictions, so that no held-out user has a say in it."""

from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize, nnls
from torch import Tensor

from trainables.labels.kinds import Graded, LabelKind
from trainables.people.blending.ensemble import Blend, Votes
from trainables.people.blending.margins import Margins
from trainables.people.committee import SHARED
from trainables.people.data.targets import less_user_means
from trainables.people.protocol import Protocol, Query

HISTORIES = (0.0, 0.5, 1.0, 2.0)
LEAST_GAIN = 16  # the share of the loss that earlier labels must remove, times the rows


def fit_blend(protocol: Protocol, users: np.ndarray, votes: Votes) -> Blend:
    """`votes` are the inner folds' scores of the training `users`.

    `history` and the methods' weights decide the order of a user's rows, so a per-user score
    chooses them. The support mostly moves a user's level, so the label's loss chooses its say.
    """
    settings, kind, query = protocol.settings, protocol.kind, protocol.query_of(users)
    metric = protocol.metric if protocol.metric.per_user else kind.metric
    label = protocol.cohort.label[protocol.cohort.rows_of(users)]

    def mix(history: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the methods' shares, and their mixed score."""
        smoothed = votes.smoothed(history)
        shares = method_shares(smoothed, kind.encode(label), votes.supports.user, query.scored)
        return shares, np.tensordot(shares, smoothed, 1)

    def inner_score(history: float) -> float:
        return metric.sign * query.score(metric, mix(history)[1])

    history = max(HISTORIES, key=inner_score) if settings.history == "auto" else settings.history
    shares, mixed = mix(history)
    slope, offset = kind.calibrate(mixed[..., query.scored], query.label)
    blend = Blend(tuple((slope * shares).tolist()), offset, history, personal=0.0)
    if settings.personal != "auto":
        blend = replace(blend, personal=settings.personal)
    elif settings.rolling:
        blend = _with_earlier_labels(blend, votes, query, kind)
    else:
        blend = _with_support(blend, votes, query, kind)
    if isinstance(kind, Graded):
        blend = replace(blend, ends=(float(label.min()), float(label.max())))
        unsupported = label - blend.within_ends(blend.mix(votes.smoothed(history, SHARED)))
        supported = (label - blend.predict(votes, kind))[query.scored]
        blend = replace(blend, margins=Margins.fit(unsupported, supported, settings.support_size))
    return blend


def method_shares(
    scores: np.ndarray, truth: np.ndarray, user: np.ndarray, scored: np.ndarray
) -> np.ndarray:
    """Weigh the methods, along the first axis of `scores`, by non-negative least squares.

    Only differences within a user say which method to trust. The shares have a sum of 1.
    """
    by_method = less_user_means(scores, user)[..., scored].reshape(len(scores), -1)
    shares, _ = nnls(by_method.T, less_user_means(truth, user)[..., scored].ravel())
    if not shares.any():
        return np.full(len(shares), 1 / len(shares))
    return np.asarray(shares / shares.sum())


def _with_support(blend: Blend, votes: Votes, query: Query, kind: LabelKind) -> Blend:
    correction = votes.supports.on_similar_rows(blend.errors(votes, kind))
    loss = _CorrectedLoss(blend, votes, query, kind, correction[None])
    return replace(
        blend, personal=min(kind.personal_strengths, key=lambda s: float(loss(torch.tensor([s]))))
    )


def _with_earlier_labels(blend: Blend, votes: Votes, query: Query, kind: LabelKind) -> Blend:
    """Fit every term's strength at once, and keep them only if they clearly help.

    A running mean of a user's labels correlates negatively with those labels, even when they are
    coin flips. So at any strength above 0, it would take a per-user score below chance.
    """
    errors = blend.errors(votes, kind)
    terms = np.concatenate(
        [[votes.supports.on_similar_rows(errors)], votes.supports.so_far(errors)]
    )
    loss, none = _CorrectedLoss(blend, votes, query, kind, terms), np.zeros(len(terms))
    before = float(loss(torch.tensor(none))) or 1.0

    def share_left(values: np.ndarray) -> tuple[float, np.ndarray]:
        strengths = torch.tensor(values, requires_grad=True)
        share = loss(strengths) / before
        return share.item(), torch.autograd.grad(share, strengths)[0].numpy()

    best = minimize(share_left, none, jac=True, bounds=[(0, None)] * len(terms))
    if len(query.label) * (1 - best.fun) < LEAST_GAIN:
        return blend
    return replace(blend, personal=float(best.x[0]), so_far=tuple(best.x[1:].tolist()))


class _CorrectedLoss:
    """It gives the query's loss once `terms` are added to the blend's scores, at any strengths."""

    def __init__(
        self, blend: Blend, votes: Votes, query: Query, kind: LabelKind, terms: np.ndarray
    ) -> None:
        self._scores = torch.from_numpy(blend.mix(votes.smoothed(blend.history))[..., query.scored])
        self._terms = torch.from_numpy(terms[..., query.scored])
        self._truth, self._kind = torch.from_numpy(kind.encode(query.label)), kind

    def __call__(self, strengths: Tensor) -> Tensor:
        scores = self._scores + torch.tensordot(strengths.double(), self._terms, 1)
        return self._kind.loss(scores[None], self._truth).mean()
