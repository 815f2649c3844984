"""The tables that a text study leaves in MLflow."""

import numpy as np
import pandas as pd

from trainables.text.effects import effects_table
from trainables.text.findings import Scorecard
from trainables.text.protocol import FINAL, Protocol


def study_tables(
    protocol: Protocol, scorecard: Scorecard, row_numbers: np.ndarray
) -> dict[str, pd.DataFrame]:
    """`row_numbers` has each original text's place in its file."""
    first, *_ = scorecard.ensembles[FINAL].committees.values()
    rows = protocol.rows
    trained = protocol.whole(FINAL).training_rows(rows, first.result.chosen[0].config)
    training = {
        "label": protocol.kind.shown(rows.label[trained]),
        "language": rows.language[trained],
        "translated": rows.is_translation[trained],
    }
    tables = {
        "predictions": _by_row(protocol, scorecard, row_numbers[scorecard.rows]),
        "scores": scorecard.by_language,
        "training": pd.DataFrame(training).value_counts().reset_index(),
    }
    if effects := first.result.refits[-1].effects:
        tables["effects"] = effects_table(effects)
    return tables


def _by_row(protocol: Protocol, scorecard: Scorecard, numbers: np.ndarray) -> pd.DataFrame:
    """Rows come in the input's order, and are indexed by their `numbers` in it."""
    kind, rows, folds = protocol.kind, scorecard.rows, protocol.scored_folds
    columns = {
        "row": numbers,
        "query": np.ones(len(rows), bool),
        "language": protocol.rows.language[rows],
        "label": kind.shown(protocol.rows.label[rows]),
        **kind.columns(scorecard.predictions[scorecard.exported]),
    }
    for name, predictions in scorecard.predictions.items():
        columns |= kind.columns_of_method(name, predictions)
    if len(folds) > 1:
        columns["fold"] = np.repeat(folds, [len(protocol.folds[fold]) for fold in folds])
    return pd.DataFrame(columns, numbers).sort_index()
