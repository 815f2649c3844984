"""AutoGluon on each fold of a table. It runs in an environment of its own, so it stands alone.

Usage: python run_autogluon.py TABLE.csv OUT.csv
"""

import sys
import tempfile

import pandas as pd
from autogluon.tabular import TabularPredictor

SECONDS_A_FIT = 20


def main(source: str, out: str) -> None:
    """It validates on whole people, and is then refitted on all of the training side."""
    table = pd.read_csv(source)
    fold, predictions = table.pop("fold"), pd.Series(0.0, table.index)
    for held in range(fold.max() + 1):
        is_test, is_validation = fold == held, fold == (held + 1) % (fold.max() + 1)
        with tempfile.TemporaryDirectory() as scratch:
            predictor = TabularPredictor("label", "regression", path=scratch, verbosity=0).fit(
                table[~is_test & ~is_validation],
                tuning_data=table[is_validation],
                time_limit=SECONDS_A_FIT,
                refit_full=True,
                set_best_to_refit_full=True,
            )
            predictions[is_test] = predictor.predict(table[is_test])
    predictions.to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
