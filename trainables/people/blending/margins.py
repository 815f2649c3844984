"""How far a graded label may lie from its prediction, as the inner folds' errors show."""

from dataclasses import dataclass
from typing import Self

import numpy as np

COVERAGE = 0.9


@dataclass(frozen=True)
class Margins:
    """Each pair is added to a prediction to give its interval, as in split conformal prediction."""

    unsupported: tuple[float, float]  # for a user who has given no label
    supported: tuple[float, float]
    shots: int  # the labels that a user had given, at the least, for `supported`
    ends: tuple[float, float]  # of the label's scale

    @classmethod
    def fit(
        cls, unsupported: np.ndarray, supported: np.ndarray, shots: int, ends: tuple[float, float]
    ) -> Self:
        """Each array has labels less their predictions."""
        return cls(_middle(unsupported), _middle(supported), shots, ends)

    def around(self, predictions: np.ndarray, known: np.ndarray) -> np.ndarray:
        return np.asarray((predictions + self.after(known)).clip(*self.ends))

    def after(self, known: np.ndarray) -> np.ndarray:
        """Return (2, rows). Doubt about a user's level falls about as 1 / (1 + their labels)."""
        shots = max(self.shots, 1)
        learnt = np.minimum(known / (1 + known) / (shots / (1 + shots)), 1)
        return np.outer(self.unsupported, 1 - learnt) + np.outer(self.supported, learnt)


def _middle(errors: np.ndarray) -> tuple[float, float]:
    """The interval always holds its own prediction."""
    tail = max((1 - COVERAGE) / 2 - 0.5 / len(errors), 0)  # a little wider, where errors are few
    low, high = np.quantile(errors, [tail, 1 - tail])
    return min(float(low), 0.0), max(float(high), 0.0)
