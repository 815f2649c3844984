"""Paired tests. Users are the unit, since a user's rows are alike."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from trainables.labels.intervals import mean_interval

LEVEL = 0.05


def holm(p: ArrayLike) -> np.ndarray:
    """Adjust `p`, so that the chance of any false claim among those under a level is that level."""
    raw = np.asarray(p, float)
    order = np.argsort(raw)
    adjusted = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return np.asarray(adjusted[np.argsort(order)])


def paired_tests(
    differences: Mapping[tuple[str, str], pd.Series], widest: float = 1
) -> pd.DataFrame:
    """Run two-sided t-tests of per-user differences (first less second), as one family.

    `widest` is the most that two scores can differ by.
    """
    rows = []
    for (first, second), by_user in differences.items():
        values = by_user.dropna().to_numpy(float)
        p = stats.ttest_1samp(values, 0).pvalue if np.ptp(values) > 1e-12 else 1.0
        rows.append((first, second, values.mean(), *mean_interval(values, (-widest, widest)), p))
    tests = pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high", "p"])
    tests["p"] = holm(tests["p"])
    return tests.assign(supported=tests["p"] < LEVEL)
