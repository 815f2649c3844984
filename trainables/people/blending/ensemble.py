"""The ensemble: a weighted mean of the methods' predictions, and its margins."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.people.blending.margins import Margins


@dataclass(frozen=True)
class Ensemble:
    shares: Sequence[float] = (1.0,)  # by method, with a sum of 1
    margins: Margins | None = None  # of a graded prediction

    def predict(self, predictions: Sequence[np.ndarray]) -> np.ndarray:
        """Each row is summed in the same way, so rows that tie in every method still tie."""
        parts = [share * own for share, own in zip(self.shares, predictions, strict=True) if share]
        return np.asarray(np.sum(parts, axis=0, dtype=float))

    def interval(self, predictions: np.ndarray, known: np.ndarray) -> np.ndarray | None:
        """Return the low and the high end for each row, which had `known` labels to go by."""
        return self.margins.around(predictions, known) if self.margins else None
