"""Score held-out predictions. Nothing is chosen after this."""

import numpy as np

from trainables.core.summary import Score, Scores
from trainables.labels.intervals import mean_interval, pooled_score, score_on_new_items
from trainables.people.protocol import Protocol


def user_scores(protocol: Protocol, predictions: np.ndarray, users: np.ndarray) -> np.ndarray:
    """`predictions` has every row of the cohort. A user who cannot be scored gets NaN."""
    scores = np.full(len(users), np.nan)
    for k, user in enumerate(users):
        if protocol.can_score(user):
            scores[k] = protocol.score_user(user, predictions[protocol.cohort.rows(user)])
    return scores


def overall_scores(protocol: Protocol, predictions: np.ndarray, users: np.ndarray) -> Scores:
    """Return the mean of the users' scores, and the pooled scores of their query rows."""
    cohort, per_user = protocol.cohort, user_scores(protocol, predictions, users)
    rows = cohort.rows_of(users)
    query, owner = rows[cohort.query[rows]], cohort.owners(users)[cohort.query[rows]]
    scores = Scores(
        score=float(np.nanmean(per_user)),
        interval=mean_interval(per_user, protocol.metric.bounds),
        pooled={
            metric.pooled_key: pooled_score(metric, predictions[query], cohort.label[query], owner)
            for metric in protocol.kind.pooled_metrics
        },
    )
    if protocol.settings.inflated:
        scores.inflated = True
    return scores


def new_item_score(protocol: Protocol, predictions: np.ndarray) -> Score | None:
    """`predictions` has the own rows. An item in a user's support is not new to that user."""
    cohort = protocol.cohort
    rows, user = cohort.rows_of(cohort.own), cohort.owners(cohort.own)
    item, label = cohort.item[rows], cohort.label[rows]
    rated = user * (item.max() + 1) + item
    new = ~np.isin(rated, rated[~cohort.query[rows]])
    fold = protocol.item_folds()[new]
    score = score_on_new_items(
        protocol.metric, predictions[new], label[new], user[new], item[new], fold
    )
    if score and protocol.settings.inflated:
        score.inflated = True
    return score
