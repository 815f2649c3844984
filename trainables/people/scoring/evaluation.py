"""Score held-out predictions, which have every row of the cohort. Nothing is chosen after this."""

import numpy as np
import pandas as pd

from trainables.core.summary import Score, Scores
from trainables.labels.intervals import mean_interval, pooled_gain, pooled_score, score_on_new_items
from trainables.labels.metric import Metric
from trainables.people.protocol import Protocol


def user_scores(protocol: Protocol, predictions: np.ndarray, users: np.ndarray) -> np.ndarray:
    """A user who cannot be scored gets NaN."""
    query, metric = protocol.query_of(users), protocol.metric.for_one_user
    scores = metric.by_group(predictions[..., query.rows], query.label, query.user)
    return np.pad(scores, (0, len(users) - len(scores)), constant_values=np.nan)


def overall_scores(protocol: Protocol, predictions: np.ndarray, users: np.ndarray) -> Scores:
    """Return the study's own score, with the pooled ones beside it."""
    query = protocol.query_of(users)

    def pooled(metric: Metric) -> Score:
        return pooled_score(metric, predictions[..., query.rows], query.label, query.clusters)

    beside = {metric.name: pooled(metric) for metric in protocol.kind.pooled_metrics}
    if protocol.metric.per_user:
        per_user = user_scores(protocol, predictions, users)
        interval = mean_interval(
            pd.Series(per_user).groupby(query.kin).mean(), protocol.metric.bounds
        )
        own = Score(score=float(np.nanmean(per_user)), interval=interval)
    else:
        own = beside.get(protocol.metric.name) or pooled(protocol.metric)
    scores = Scores(score=own.score, interval=own.interval, pooled=beside)
    if protocol.settings.inflated:
        scores.inflated = True
    return scores


def gain_over(protocol: Protocol, predictions: np.ndarray, baseline: np.ndarray) -> Score:
    """Return how much better the label's pooled error is than the `baseline`'s."""
    query = protocol.query_of(protocol.cohort.own)
    first, second = predictions[..., query.rows], baseline[..., query.rows]
    gain = pooled_gain(protocol.kind.error_metric, first, second, query.label, query.clusters)
    if protocol.settings.inflated:
        gain.inflated = True
    return gain


def coverage(protocol: Protocol, interval: np.ndarray) -> float:
    """Return the share of the scored labels that lie within their `interval`."""
    query = protocol.query_of(protocol.cohort.own)
    low, high = interval[:, query.rows]
    return float(np.mean((low <= query.label) & (query.label <= high)))


def new_item_score(protocol: Protocol, predictions: np.ndarray) -> Score | None:
    """An item whose label a user has already given is not new to that user."""
    cohort = protocol.cohort
    rows, user = cohort.rows_of(cohort.own), cohort.owners(cohort.own)
    item, label, query = cohort.item[rows], cohort.label[rows], cohort.query[rows]
    rated = user * (item.max() + 1) + item
    new = ~np.isin(rated, rated[~query])
    if protocol.settings.rolling:
        new &= np.isin(np.arange(len(rows)), np.unique(rated, return_index=True)[1])
    fold = protocol.item_folds()[new]
    score = score_on_new_items(
        protocol.metric, predictions[..., rows[new]], label[new], user[new], item[new], fold
    )
    if score and protocol.settings.inflated:
        score.inflated = True
    return score
