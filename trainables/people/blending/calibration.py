"""Fit a blend on the inner folds' predictions, so that no held-out user has a say in it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor

from trainables.labels.kinds import Graded, LabelKind
from trainables.people.blending.blend import Blend, Votes
from trainables.people.blending.personal import Supports, gather_supports
from trainables.people.blending.terms import PersonalTerms
from trainables.people.committee import SHARED
from trainables.people.protocol import Protocol, Query
from trainables.people.rows import FEWEST_FOR_A_LEVEL

HISTORIES = (0.0, 0.5, 1.0, 2.0)
LEAST_GAIN = 16  # the share of the loss that earlier labels must remove, times the rows
SAYS = (1.0, 0.5, 0.25, 0.1, 0.0)  # that later labels may have, beside the first ones
TOLERANCE = 0.005  # of a per-user score, which they may cost


@dataclass(frozen=True)
class Calibrator:
    """It fits blends to the inner folds' scores of one fold's training users."""

    protocol: Protocol
    query: Query
    label: np.ndarray  # of all their rows
    given: np.ndarray
    terms: PersonalTerms | None
    supports: Supports

    @classmethod
    def of(cls, protocol: Protocol, users: np.ndarray, terms: PersonalTerms | None) -> Self:
        cohort, rows = protocol.cohort, protocol.cohort.rows_of(users)
        supports = gather_supports(cohort.questions(users), terms, protocol.settings.support_size)
        query = protocol.query_of(users)
        return cls(protocol, query, cohort.label[rows], cohort.given[rows], terms, supports)

    def votes(self, scores: np.ndarray) -> Votes:
        """`scores` is (2, *kind.shape, rows). A user's support is among their rows."""
        return Votes(scores[None], scores[None, SHARED][..., self.given], self.supports)

    def fit(self, votes: Votes) -> Blend:
        """Choose whatever the settings leave to the inner folds.

        `history` decides the order of a user's rows, so a per-user score chooses it. The support
        mostly moves a user's level, so the label's loss chooses its say.
        """
        protocol, query = self.protocol, self.query
        settings, kind = protocol.settings, protocol.kind
        metric = protocol.metric if protocol.metric.per_user else kind.metric

        def inner_score(history: float) -> float:
            return metric.sign * query.score(metric, votes.smoothed(history)[0])

        history = settings.history
        if history == "auto":
            history = max(HISTORIES, key=inner_score)
        smoothed = votes.smoothed(history)[0][..., query.scored].astype(float)
        slope, offset = kind.calibrate(smoothed, query.label)
        blend = Blend((slope,), offset, history, personal=0.0)
        if isinstance(kind, Graded):
            blend = replace(blend, ends=(float(self.label.min()), float(self.label.max())))
        if not self.terms:
            return blend
        if settings.personal != "auto":
            return replace(blend, personal=settings.personal)
        if settings.rolling:
            return _with_earlier_labels(blend, votes, query, protocol)
        return _with_support(blend, votes, query, kind)


def _with_support(blend: Blend, votes: Votes, query: Query, kind: LabelKind) -> Blend:
    correction = votes.supports.on_similar_rows(blend.errors(votes, kind))
    loss = _CorrectedLoss(blend, votes, query, kind, correction[None])
    return replace(
        blend, personal=min(kind.personal_strengths, key=lambda s: float(loss(torch.tensor([s]))))
    )


def _with_earlier_labels(blend: Blend, votes: Votes, query: Query, protocol: Protocol) -> Blend:
    """Fit every term's strength at once. Under a per-user score, temper them by the first rows'.

    A running mean of a user's labels correlates negatively with those same labels, even if they
    are noise. So where users differ only in level, it takes a per-user score below chance, which a
    correction that stops changing after the first rows does not.
    """
    kind, metric, errors = protocol.kind, protocol.metric, blend.errors(votes, protocol.kind)
    similar, so_far = votes.supports.on_similar_rows(errors), votes.supports.so_far(errors)
    loss = _CorrectedLoss(blend, votes, query, kind, np.concatenate([[similar], so_far]))
    best = _best_strengths(loss, 1 + len(so_far), len(query.label))

    def at(strengths: np.ndarray) -> Blend:
        return replace(blend, personal=float(strengths[0]), so_far=tuple(strengths[1:].tolist()))

    if not metric.per_user or protocol.settings.support_size < FEWEST_FOR_A_LEVEL:
        return at(best)
    steady, loss = np.zeros(len(best)), _CorrectedLoss(blend, votes, query, kind, so_far[:1])
    steady[1] = _best_strengths(loss, 1, len(query.label))[0]
    blends = [at(say * best + (1 - say) * steady) for say in SAYS]
    scores = [metric.sign * query.score(metric, own.predict(votes, kind)) for own in blends]
    return next(own for own, s in zip(blends, scores, strict=True) if s >= scores[-1] - TOLERANCE)


def _best_strengths(loss: Callable[[Tensor], Tensor], terms: int, rows: int) -> np.ndarray:
    """They are all 0 unless they clearly help."""
    before = float(loss(torch.zeros(terms))) or 1.0

    def share_left(values: np.ndarray) -> tuple[float, np.ndarray]:
        strengths = torch.tensor(values, requires_grad=True)
        share = loss(strengths) / before
        return share.item(), torch.autograd.grad(share, strengths)[0].numpy()

    best = minimize(share_left, np.zeros(terms), jac=True, bounds=[(0, None)] * terms)
    return np.asarray(best.x) if rows * (1 - best.fun) >= LEAST_GAIN else np.zeros(terms)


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
