"""From a model's scores to predictions of the label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.labels.kinds import Graded, LabelKind, Offset


@dataclass(frozen=True)
class Calibration:
    """By default, scores are taken as they come."""

    slope: float = 1.0
    offset: Offset = 0.0
    ends: tuple[float, float] | None = None  # of a graded label's scale

    @classmethod
    def fit(cls, kind: LabelKind, scores: np.ndarray, label: np.ndarray) -> Self:
        """The `scores` must be of texts that their model left out."""
        slope, offset = kind.calibrate(scores.reshape(*kind.shape, len(label)).astype(float), label)
        ends = (float(label.min()), float(label.max())) if isinstance(kind, Graded) else None
        return cls(slope, offset, ends)

    def predict(self, scores: np.ndarray, kind: LabelKind) -> np.ndarray:
        """Take (outputs, texts) to (*kind.shape, texts)."""
        scores = scores.reshape(*kind.shape, scores.shape[-1])
        predictions = kind.link(self.slope * scores + np.array(self.offset)[..., None])
        return predictions.clip(*self.ends) if self.ends else predictions
