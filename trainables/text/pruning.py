"""Stop a trial early when it is behind most of those before it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.core.trials import Curve

FEWEST_CURVES = 4  # a median of fewer is too rough to prune by


@dataclass(frozen=True)
class MedianPruner:
    """`earlier` has the curves of earlier waves alone, so the order of results changes nothing."""

    earlier: Sequence[Curve]

    def should_prune(self, step: int, score: float) -> bool:
        """Say whether `score` is below the median of the earlier trials that reached `step`."""
        others = [curve[step] for curve in self.earlier if step in curve]
        return len(others) >= FEWEST_CURVES and score < float(np.median(others))
