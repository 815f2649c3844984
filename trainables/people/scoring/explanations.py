"""What the exported recipe relies on, and what a new user's labels add, on held-out users."""

import numpy as np
import pandas as pd

from trainables.labels.intervals import mean_interval
from trainables.people.probes import by_feature, fewer_shots, shuffled_sample
from trainables.people.protocol import Protocol
from trainables.people.scoring.baselines import mean_of_support
from trainables.people.scoring.evaluation import user_scores
from trainables.people.scoring.held_out import Predictions, Recipe, Results, present


def feature_importance(
    protocol: Protocol, results: Results, recipe: Recipe, own: Predictions
) -> pd.DataFrame:
    """Return how much worse a user's score gets, on average, when each feature is shuffled."""
    cohort, metric = protocol.cohort, protocol.metric.for_one_user
    names = list(cohort.layout.named_columns())
    by_fold = [np.zeros((1 + len(names), 0))]
    for fold in protocol.outer_folds:
        answers = present([refit.shuffled for refit in recipe.refits(results, fold)])
        sample = shuffled_sample(protocol, fold)
        rows = np.concatenate(sample)
        scored = cohort.query[rows]
        if not scored.any():
            continue
        user = np.repeat(np.arange(len(sample)), [len(own_rows) for own_rows in sample])[scored]
        copies = by_feature(protocol, fold, own.ensembles[fold].predict(answers))[..., scored]
        label = cohort.label[rows][scored]
        by_fold.append(np.array([metric.by_group(copy, label, user) for copy in copies]))
    scores = metric.sign * np.concatenate(by_fold, 1)
    losses = (scores[0] - scores[1:])[:, ~np.isnan(scores[0])]
    if losses.shape[1] < 2:
        return pd.DataFrame(columns=["feature", "loss", "low", "high", "users"])
    table = pd.DataFrame([mean_interval(own) for own in losses], columns=["low", "high"])
    table.insert(0, "loss", losses.mean(1))
    table.insert(0, "feature", names)
    return table.assign(users=losses.shape[1]).sort_values("loss", ascending=False, kind="stable")


def score_by_labels(
    protocol: Protocol, results: Results, recipe: Recipe, own: Predictions
) -> pd.DataFrame:
    """Score the same query rows after fewer of each user's labels. It is empty if that cannot be.

    The gain is a user's, over having given no label.
    """
    cohort, shots, pooled = protocol.cohort, fewer_shots(protocol), protocol.kind.error_metric
    values = np.stack([own.values] * (len(shots) + 1))
    for fold in protocol.outer_folds:
        answers = present([refit.by_shots for refit in recipe.refits(results, fold)])
        if len(answers) < len(recipe.methods):
            return pd.DataFrame(columns=["labels"])
        rows = cohort.rows_of(protocol.folds[fold])
        values[:-1][..., rows] = own.ensembles[fold].predict(answers)

    query, rows = protocol.query_of(cohort.own), cohort.rows_of(cohort.own)
    by_user, lines = [user_scores(protocol, own, cohort.own) for own in values], []
    for k, count in enumerate([*shots, protocol.settings.support_size]):
        baseline, gain = mean_of_support(protocol, count).values, by_user[k] - by_user[0]
        lines.append(
            {"labels": count, "score": np.nanmean(by_user[k]), "gain": np.nanmean(gain)}
            | dict(zip(("low", "high"), mean_interval(gain, (-1, 1)), strict=True))
            | {"pooled": query.score(pooled, values[k][..., rows])}
            | {"pooled_mean": query.score(pooled, baseline[..., rows])}
        )
    return pd.DataFrame(lines)
