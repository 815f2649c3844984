"""Intervals and paired tests. The unit is the user: rows of one user are not independent."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 4000
LEVEL = 0.05


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for the mean. NaN stands for a user with no score."""
    sample = np.asarray(values, float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return 0.0, 1.0  # one AUC says nothing of the next user's
    found = stats.bootstrap(
        (sample,), np.mean, n_resamples=RESAMPLES, batch=500, method="percentile", rng=0
    )
    return float(found.confidence_interval.low), float(found.confidence_interval.high)


def holm(p: ArrayLike) -> np.ndarray:
    """Holm's adjustment: the chance of any false claim among those under a level is that level."""
    raw = np.asarray(p, float)
    order = np.argsort(raw)
    adjusted = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1)).clip(max=1)
    return np.asarray(adjusted[np.argsort(order)])


def paired_tests(differences: Mapping[tuple[str, str], pd.Series]) -> pd.DataFrame:
    """Two-sided t-tests of per-user differences (first less second), corrected as one family."""
    rows = []
    for (first, second), by_user in differences.items():
        values = by_user.dropna().to_numpy(float)
        p = stats.ttest_1samp(values, 0).pvalue if np.ptp(values) > 1e-12 else 1.0
        rows.append((first, second, values.mean(), *mean_interval(values), p))
    tests = pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high", "p"])
    tests["p"] = holm(tests["p"])
    return tests.assign(supported=tests["p"] < LEVEL)
