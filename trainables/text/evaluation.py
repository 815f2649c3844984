"""Score the test set: over all languages, over seen and unseen ones, and in each."""

import warnings
from collections.abc import Collection

import numpy as np
import pandas as pd
from scipy import stats

from trainables.labels.intervals import ROW_RESAMPLES, middle_95
from trainables.labels.metric import Metric

FEWEST_ROWS = 3


def language_scores(
    predictions: pd.DataFrame, seen: Collection[str], metric: Metric
) -> pd.DataFrame:
    """Score `prediction` against `label`, with 95% bootstrap intervals over rows.

    The first row is all languages pooled. Then come seen and unseen ones pooled, the means of
    their languages' scores, and each language.
    """
    is_seen = predictions["language"].isin(seen)
    groups = {"all": predictions}
    if min(is_seen.sum(), (~is_seen).sum()) >= FEWEST_ROWS:
        groups |= {"seen": predictions[is_seen], "unseen": predictions[~is_seen]}
    table = [
        _row(f"{name}, pooled", "pooled", len(rows), _resampled(rows, metric, 0))
        for name, rows in groups.items()
    ]

    sizes, by_language = predictions["language"].value_counts(), {}
    for seed, (name, rows) in enumerate(predictions.groupby("language")):
        varies = metric.can_score(rows["label"]) and rows["prediction"].nunique() > 1
        if len(rows) >= FEWEST_ROWS and varies:
            by_language[str(name)] = _resampled(rows, metric, seed)
    if len(by_language) > 1:
        for name, rows in groups.items():
            own = sorted(by_language.keys() & set(rows["language"]))
            if own:
                mean = np.mean([by_language[language] for language in own], axis=0)
                table.append(_row(f"{name}, averaged", "averaged", len(rows), mean))
        for name, scores in by_language.items():
            table.append(_row(name, "language", int(sizes[name]), scores))
    return pd.DataFrame(table, columns=["group", "kind", "rows", "r", "low", "high"])


def _row(group: str, kind: str, rows: int, scores: np.ndarray) -> tuple[object, ...]:
    return group, kind, rows, scores[0], *middle_95(scores[1:])


def _resampled(rows: pd.DataFrame, metric: Metric, seed: int) -> np.ndarray:
    """Return the score of the rows, and then that of each resample."""
    pair = rows["prediction"].to_numpy(float), rows["label"].to_numpy(float)
    with warnings.catch_warnings(action="ignore"):  # a small resample may be constant
        drawn = stats.bootstrap(
            pair,
            metric.score,
            paired=True,
            n_resamples=ROW_RESAMPLES,
            batch=50,
            method="percentile",
            rng=seed,
        )
        return np.r_[metric.score(*pair), drawn.bootstrap_distribution]
