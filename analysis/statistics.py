"""Intervals and paired tests. Where there are users they are the unit, as their rows are alike."""

import warnings
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 4000
LEVEL = 0.05


def mean_interval(
    values: ArrayLike, possible: tuple[float, float] = (0.0, 1.0)
) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for the mean. NaN stands for a user with no score.

    One user says nothing of the next, so theirs is every `possible` value.
    """
    sample = np.asarray(values, float)
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return possible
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
        rows.append((first, second, values.mean(), *mean_interval(values, (-1.0, 1.0)), p))
    tests = pd.DataFrame(rows, columns=["first", "second", "difference", "low", "high", "p"])
    tests["p"] = holm(tests["p"])
    return tests.assign(supported=tests["p"] < LEVEL)


def correlations(predictions: pd.DataFrame, seen: Collection[str]) -> pd.DataFrame:
    """Pearson r of `label` and `prediction`, with 95% bootstrap intervals over rows.

    The first row is all languages pooled. Then come seen and unseen ones pooled, the means of
    their languages' r, and each language.
    """

    def resampled(rows: pd.DataFrame, seed: int) -> np.ndarray:
        """The r of the rows, then of each resample."""
        pair = rows["label"].to_numpy(float), rows["prediction"].to_numpy(float)
        with warnings.catch_warnings(action="ignore"):  # a small resample may be constant
            drawn = stats.bootstrap(
                pair,
                _pearson,
                paired=True,
                n_resamples=1000,
                batch=50,
                method="percentile",
                rng=seed,
            )
            return np.r_[_pearson(*pair), drawn.bootstrap_distribution]

    by_language = {
        name: (len(rows), resampled(rows, seed))
        for seed, (name, rows) in enumerate(predictions.groupby("language"))
        if len(rows) > 2 and rows["label"].nunique() > 1 and rows["prediction"].nunique() > 1
    }
    known = predictions["language"].isin(seen)
    groups = {"all": predictions}
    if min(known.sum(), (~known).sum()) > 2:
        groups |= {"seen": predictions[known], "unseen": predictions[~known]}
    found = [
        (f"{name}, pooled", "pooled", len(rows), resampled(rows, 0))
        for name, rows in groups.items()
    ]
    if len(by_language) > 1:
        for name, rows in groups.items():
            if draws := [
                by_language[k][1] for k in sorted(set(rows["language"])) if k in by_language
            ]:
                found.append((f"{name}, averaged", "averaged", len(rows), np.mean(draws, 0)))
        found += [(str(name), "language", *entry) for name, entry in by_language.items()]
    return pd.DataFrame(
        [(*about, r[0], *np.nanquantile(r[1:], [0.025, 0.975])) for *about, r in found],
        columns=["group", "kind", "rows", "r", "low", "high"],
    )


def _pearson(x: np.ndarray, y: np.ndarray, axis: int = -1) -> np.ndarray:
    return np.asarray(stats.pearsonr(x, y, axis=axis).statistic)
