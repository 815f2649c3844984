"""Refuse, before any training, texts that could give no score."""

import numpy as np

from trainables.errors import StudyError
from trainables.text.augmentation import Rows

FEWEST_TEXTS, FEWEST_TEST_TEXTS = 100, 20
FEWEST_UNUSUAL = 3  # labels other than the commonest, in a set that is scored


def check_enough_texts(rows: Rows, training: np.ndarray) -> None:
    distinct = rows.count_distinct(training)
    if distinct < FEWEST_TEXTS:
        raise StudyError(
            f"{distinct} distinct texts, counting near copies once, are too few: a study needs "
            f"{FEWEST_TEXTS}"
        )


def check_test_set(rows: Rows, training: np.ndarray, test: np.ndarray) -> None:
    tested, left = rows.count_distinct(test), rows.count_distinct(training)
    if tested < FEWEST_TEST_TEXTS:
        raise StudyError(
            f"too few test texts: {tested} distinct ones, where a correlation needs "
            f"{FEWEST_TEST_TEXTS}"
        )
    if left < FEWEST_TEXTS // 2:
        raise StudyError(
            f"the test set repeats the training texts: only {left} others are left to train on"
        )
    check_labels(rows.label[test], "the test set")


def check_labels(label: np.ndarray, where: str) -> None:
    """A correlation that rests on one or two texts says nothing, and with none it has no value."""
    unusual = len(label) - np.unique(label, return_counts=True)[1].max(initial=0)
    if unusual < FEWEST_UNUSUAL:
        raise StudyError(
            f"only {unusual} of the {len(label)} labels in {where} differ from the commonest one, "
            f"and a correlation needs {FEWEST_UNUSUAL}: the rare labels are too few"
        )
