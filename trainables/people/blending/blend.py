"""Make a prediction of a method's scores: calibrate them, and add the user's history and terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from trainables.labels.kinds import LabelKind, Offset
from trainables.people.blending.history import running_mean, with_history
from trainables.people.blending.personal import Supports
from trainables.people.committee import ADAPTED, SHARED


@dataclass(frozen=True)
class Votes:
    """A blend works from the committees' scores of some users' rows, and those users' support."""

    scores: np.ndarray  # (methods, 2, *kind.shape, rows)
    on_support: np.ndarray  # (methods, *kind.shape, support), before any adaptation
    supports: Supports
    alone: np.ndarray | bool = False  # True on a row whose answer may depend on no other row

    @cached_property
    def running(self) -> np.ndarray:
        """Average the shared scores, since adapted ones would tell where the support sat."""
        shared = self.scores[:, SHARED]
        return np.where(self.alone, shared, running_mean(shared, self.supports.user))

    def smoothed(self, history: float, stage: int = ADAPTED) -> np.ndarray:
        if not history:
            return self.scores[:, stage]
        return with_history(self.scores[:, stage], self.running, history)


@dataclass(frozen=True)
class Blend:
    weights: Sequence[float]  # one slope. Format 1 blended several methods, with a weight each
    offset: Offset
    history: float  # the weight of the user's scores so far
    personal: float  # the strength of the correction from similar rows of their support
    so_far: Sequence[float] = ()  # with a support that grows, of each term of `Supports.so_far`
    ends: tuple[float, float] | None = None  # of a graded label's scale

    @property
    def is_personal(self) -> bool:
        return bool(self.personal or any(self.so_far))

    def predict(self, votes: Votes, kind: LabelKind) -> np.ndarray:
        scores, errors = self.mix(votes.smoothed(self.history)), self.errors(votes, kind)
        if self.personal:
            scores = scores + self.personal * votes.supports.on_similar_rows(errors)
        if any(self.so_far):
            scores = scores + np.tensordot(self.so_far, votes.supports.so_far(errors), 1)
        return self.within_ends(kind.link(scores))

    def unaided(self, votes: Votes, kind: LabelKind) -> np.ndarray:
        """Predict as if no user had given a label."""
        return self.within_ends(kind.link(self.mix(votes.smoothed(self.history, SHARED))))

    def mix(self, scores: np.ndarray) -> np.ndarray:
        """Take the methods' `scores` to one calibrated score."""
        return np.asarray(np.tensordot(self.weights, scores, 1) + np.array(self.offset)[..., None])

    def errors(self, votes: Votes, kind: LabelKind) -> np.ndarray:
        """Return how far each support row's label lies from what everyone's model expects."""
        return np.asarray(kind.encode(votes.supports.label) - kind.link(self.mix(votes.on_support)))

    def within_ends(self, predictions: np.ndarray) -> np.ndarray:
        return predictions.clip(*self.ends) if self.ends else predictions
