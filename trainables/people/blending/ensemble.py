"""Blend the scores of one or several methods into a prediction for each of a user's rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.labels.kinds import LabelKind
from trainables.people.blending.history import running_mean, with_history
from trainables.people.committee import ADAPTED, SHARED


@dataclass(frozen=True)
class UserScores:
    """A blend works from the committees' scores of one user's rows, and that user's support."""

    scores: np.ndarray  # (methods, 2, rows)
    on_support: np.ndarray  # (methods, 2, support)
    support_label: np.ndarray
    gain: np.ndarray  # (rows, support): see personal.support_gain
    in_sequence: bool = True  # if not, no row's answer depends on another's

    def running(self) -> np.ndarray:
        """Average the shared scores, since adapted ones would tell where the support sat."""
        shared = self.scores[:, SHARED]
        return running_mean(shared) if self.in_sequence else shared


@dataclass(frozen=True)
class Blend:
    weights: Sequence[float]  # by method
    offset: float
    history: float  # the weight of the user's scores so far
    personal: float  # the strength of the correction from their support

    def predict(self, user: UserScores, kind: LabelKind) -> np.ndarray:
        smoothed = with_history(user.scores[:, ADAPTED], user.running(), self.history)
        mixed = self.weights @ smoothed + self.offset
        return kind.link(mixed + self.personal * self.correction(user, kind))

    def correction(self, user: UserScores, kind: LabelKind) -> np.ndarray:
        """Return the part of the errors on the support that each row is expected to share."""
        expected = kind.link(self.weights @ user.on_support[:, SHARED] + self.offset)
        return np.asarray(user.gain @ (user.support_label - expected))
