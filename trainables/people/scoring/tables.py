"""The tables that a per-user study leaves: each user's scores, and each row's predictions."""

import numpy as np
import pandas as pd

from trainables.labels.kinds import Binary, Graded
from trainables.people.folds import EVERYONE
from trainables.people.protocol import Protocol
from trainables.people.refit import Diagnostic
from trainables.people.scoring.evaluation import user_scores
from trainables.people.scoring.findings import Scorecard
from trainables.people.scoring.held_out import Results


def by_user(protocol: Protocol, scorecard: Scorecard) -> pd.DataFrame:
    cohort, users = protocol.cohort, protocol.cohort.own
    fold_of = {user: fold for fold in protocol.outer_folds for user in protocol.folds[fold]}
    columns = {
        "user": cohort.names[users],
        "fold": [fold_of[user] for user in users],
        "rows": cohort.sizes(users),
    }
    labels = pd.Series(cohort.label[cohort.rows_of(users)]).groupby(cohort.owners(users))
    if isinstance(protocol.kind, Binary):
        columns["positives"] = labels.sum().to_numpy()
    elif isinstance(protocol.kind, Graded):
        columns["mean label"] = labels.mean().to_numpy()
    else:
        columns["classes"] = labels.nunique().to_numpy()
    for name, predictions in scorecard.predictions.items():
        columns[name] = user_scores(protocol, predictions.values, users)
    return pd.DataFrame(columns)


def by_row(protocol: Protocol, scorecard: Scorecard, users: np.ndarray) -> pd.DataFrame:
    """Rows come in the input's order, and are indexed by their numbers in it."""
    cohort, kind, rows = protocol.cohort, protocol.kind, protocol.cohort.rows_of(users)
    exported = scorecard.predictions[scorecard.exported]
    columns = {
        "row": cohort.row[rows],
        "user": cohort.names[users][cohort.owners(users)],
        "query": cohort.query[rows],
        "label": kind.shown(cohort.label[rows]),
        **kind.columns(exported.values[..., rows]),
    }
    if isinstance(kind, Graded):
        columns["low"], columns["high"] = exported.interval[:, rows]
    for name, predictions in scorecard.predictions.items():
        values = predictions.values[..., rows]
        if not np.isnan(values).all():  # trial 0 alone never scores the --test file
            columns |= kind.columns_of_method(name, values)
    return pd.DataFrame(columns, cohort.row[rows]).sort_index()


def measured(protocol: Protocol, results: Results, diagnostic: Diagnostic) -> pd.DataFrame:
    """Return each user's means, for each method that has an encoding."""
    cohort, tables = protocol.cohort, []
    for search, result in results.items():
        values, users = result.refits[0].diagnostic, protocol.folds[search.fold]
        if search.fold != EVERYONE and values is not None:
            table = pd.DataFrame(values.T, columns=diagnostic.columns)
            names = cohort.names[users][cohort.owners(users)]
            tables.append(table.assign(method=search.method, user=names))
    if not tables:
        return pd.DataFrame(columns=["method", "user", *diagnostic.columns])
    return pd.concat(tables).groupby(["method", "user"], as_index=False).mean()
