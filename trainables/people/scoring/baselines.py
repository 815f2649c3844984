"""The predictions that need no model, beside which every score is set."""

import numpy as np

from trainables.labels.kinds import Classes
from trainables.people.methods.mean import Level
from trainables.people.protocol import Protocol
from trainables.people.scoring.held_out import Predictions


def mean_of_support(protocol: Protocol, shots: int | None = None) -> Predictions:
    """Predict each user's own mean so far, shrunk toward everyone's, from up to `shots` labels."""
    cohort, kind, predictions = protocol.cohort, protocol.kind, Predictions.empty(protocol)
    known = cohort.known if shots is None else cohort.known.clip(max=shots)
    for fold, users in protocol.folds.items():
        training = protocol.training_users(fold)
        values = kind.encode(cohort.label[cohort.rows_of(training)])
        level = Level.fit(values, cohort.owners(training), protocol.settings.support_size)
        for rows in map(cohort.rows, users):
            told = kind.encode(cohort.label[rows][cohort.given[rows]])
            predictions.values[..., rows] = level.usual + level.leaning(told, known[rows])
    predictions.on_new_items[:] = predictions.values  # it looks at no item
    return predictions


def repeat_last_label(protocol: Protocol) -> Predictions:
    """A row with none before it gets the training users' mean.

    A class is repeated with the probability that training users repeat theirs, since certainty
    would ruin its log loss.
    """
    cohort, kind, predictions = protocol.cohort, protocol.kind, Predictions.empty(protocol)
    assert cohort.earlier is not None
    has_last = cohort.earlier > 0
    last = cohort.label[np.arange(len(cohort.label)) - cohort.place + cohort.earlier - 1]
    for fold, users in protocol.folds.items():
        if not len(users):
            continue
        training, rows = cohort.rows_of(protocol.training_users(fold)), cohort.rows_of(users)
        repeated = kind.encode(last[rows])
        if isinstance(kind, Classes):
            same = (last == cohort.label)[training[has_last[training]]]
            sure = max((same.sum() + 1) / (len(same) + 2), 1.01 / kind.sides)
            repeated = np.where(repeated, sure, (1 - sure) / (kind.sides - 1))
        usual = kind.encode(cohort.label[training]).mean(-1, keepdims=True)
        predictions.values[..., rows] = np.where(has_last[rows], repeated, usual)
    predictions.on_new_items[:] = predictions.values  # it looks at no item
    return predictions
