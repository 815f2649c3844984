"""Score held-out texts: over all languages, over seen and unseen ones, and in each."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from trainables.labels.intervals import middle_95, resampled_by_group
from trainables.labels.metric import Metric, mean_of_known

FEWEST_ROWS = 3


def language_scores(
    predictions: np.ndarray, texts: pd.DataFrame, seen: Collection[str], metric: Metric
) -> pd.DataFrame:
    """`texts` has the columns label, language and cluster. The intervals resample clusters.

    The first row is all languages pooled. Then come seen and unseen ones pooled, the means of
    their languages' scores, and each language.
    """

    def resampled(group: np.ndarray) -> np.ndarray:
        label, cluster = texts["label"].to_numpy(), texts["cluster"].to_numpy()
        return resampled_by_group(metric, predictions, label, group, cluster)

    is_seen = texts["language"].isin(seen).to_numpy()
    sides = {"all": np.ones(len(texts), bool)}
    table = [_row("all, pooled", "pooled", len(texts), resampled(np.zeros(len(texts), int))[0])]
    if min(is_seen.sum(), (~is_seen).sum()) >= FEWEST_ROWS:
        sides |= {"seen": is_seen, "unseen": ~is_seen}
        for name, scores in zip(("seen", "unseen"), resampled(1 - is_seen), strict=True):
            if not np.isnan(scores[0]):
                table.append(_row(f"{name}, pooled", "pooled", sides[name].sum(), scores))

    number, names = pd.factorize(texts["language"], sort=True)
    if len(names) > 1:
        sizes, by_language = np.bincount(number), resampled(number)
        scored = (sizes >= FEWEST_ROWS) & ~np.isnan(by_language[:, 0])
        for name, rows in sides.items():
            own = scored & np.isin(np.arange(len(names)), number[rows])
            if own.any() and scored.sum() > 1:
                mean = mean_of_known(by_language[own])
                table.append(_row(f"{name}, averaged", "averaged", rows.sum(), mean))
        for k in np.flatnonzero(scored):
            table.append(_row(names[k], "language", sizes[k], by_language[k]))
    scores_table = pd.DataFrame(table, columns=["group", "kind", "rows", "score", "low", "high"])
    if metric.name == "r":
        scores_table.insert(3, "r", scores_table["score"])
    return scores_table


def _row(group: str, kind: str, rows: int, scores: np.ndarray) -> tuple[object, ...]:
    """`scores` has the score, and then that of each resample."""
    return group, kind, int(rows), scores[0], *middle_95(scores)
