"""Refuse, before any training, texts that could give no score."""

from collections.abc import Sequence

import numpy as np

from trainables.errors import StudyError
from trainables.text.augmentation import Rows
from trainables.text.corpus import Columns
from trainables.text.settings import MOST_FOLDS
from trainables.text.splits import hold_out

FEWEST_TEXTS, FEWEST_TEST_TEXTS = 100, 20
FEWEST_GROUPS = 15  # which leave ten to deal, once a fifth are held out
FEWEST_UNUSUAL = 3  # labels other than the commonest, in a set that is scored


def check_enough_texts(rows: Rows, training: np.ndarray, columns: Columns) -> None:
    distinct = rows.count_distinct(training)
    if distinct < FEWEST_TEXTS:
        raise StudyError(
            f"{distinct} distinct texts, counting near copies once, are too few: a study needs "
            f"{FEWEST_TEXTS}"
        )
    if (groups := len(np.unique(rows.group[training]))) < FEWEST_GROUPS:
        raise StudyError(
            f"{columns.item} makes {groups} groups of texts, and --item needs {FEWEST_GROUPS}. "
            f"To hold out each in turn, use --fold {columns.item}."
        )
    if columns.fold and not 2 <= (folds := len(np.unique(rows.fold[training]))) <= MOST_FOLDS:
        raise StudyError(
            f"--fold takes a column of 2 to {MOST_FOLDS} values, and {columns.fold} has {folds:,}. "
            f"To keep each value's texts together, use --item {columns.fold}."
        )


def check_test_sets(rows: Rows, training: np.ndarray, tests: Sequence[np.ndarray]) -> None:
    everything = np.concatenate(tests)
    if (tested := rows.count_distinct(everything)) < FEWEST_TEST_TEXTS:
        raise StudyError(
            f"too few test texts: {tested} distinct ones, where a score needs {FEWEST_TEST_TEXTS}"
        )
    for test in tests:
        kept = hold_out(rows, training, test).originals
        left, groups = rows.count_distinct(kept), len(np.unique(rows.group[kept]))
        if left < FEWEST_TEXTS // 2 or groups < 10:
            which = "the test set" if len(tests) == 1 else "a fold"
            raise StudyError(
                f"{which} repeats the training texts, or shares their items: only {left} others "
                "are left to train on"
            )
    check_labels(rows.label[everything], "the test set")


def check_labels(label: np.ndarray, where: str) -> None:
    """A score that rests on one or two texts says nothing, and with none it has no value."""
    unusual = len(label) - np.unique(label, return_counts=True)[1].max(initial=0)
    if unusual < FEWEST_UNUSUAL:
        raise StudyError(
            f"only {unusual} of the {len(label)} labels in {where} differ from the commonest one, "
            f"and a score needs {FEWEST_UNUSUAL}: the rare labels are too few"
        )
