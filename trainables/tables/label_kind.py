"""Which kind of label a column holds, from its values and what the user asked for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from trainables.errors import StudyError
from trainables.labels.kinds import Binary, Classes, Graded, LabelKind
from trainables.tables.labels import MOST_CLASSES, Wanted


def choose_kind(rating: np.ndarray, words: Sequence[str], wanted: Wanted, name: str) -> LabelKind:
    """`words` are what the ratings 0, 1, ... stand for, if anything. `name` is the column's."""
    values = np.unique(rating)
    if len(values) < 2:
        raise StudyError(f"every {name} is the same")
    is_cut = wanted.threshold is not None or wanted.positive is not None
    if is_cut and wanted.kind not in (None, Binary.name):
        raise StudyError(f"threshold and positive_label make a label binary, not {wanted.kind}")
    if wanted.kind == Classes.name or (len(words) > 2 and not is_cut and not wanted.kind):
        return _classes(values, words, name)
    if wanted.positive is not None and words:
        return Binary(len(words) - len(wanted.positives(words)))
    if len(words) > 2:
        raise StudyError(
            f"{name} has {len(words)} words ({', '.join(words[:5])}), which have no order. Give "
            "numbers in their place, or name the positive ones with --set positive_label=WORD,..."
        )
    if wanted.kind == Graded.name or (len(values) > 2 and not is_cut and not wanted.kind):
        return Graded()
    return Binary(_threshold(values, wanted.threshold, name))


def positive_labels(cells: pd.Series, rating: pd.Series, words: Sequence[str], kind: Binary) -> str:
    """Say which labels count as positive, as the file spells them."""
    if not words and rating.nunique() > 2:
        return f"{kind.threshold:g} or more"
    spelt = " or ".join(cells[kind.labels(rating) & ~rating.duplicated()])
    return f"{spelt} (see --set positive_label)" if len(words) == 2 else spelt


def _classes(values: np.ndarray, words: Sequence[str], name: str) -> Classes:
    if len(values) > MOST_CLASSES:
        raise StudyError(
            f"{name} has {len(values):,} values, and a label takes up to {MOST_CLASSES} classes"
        )
    numbers = values.astype(int) if (values % 1 == 0).all() else values
    return Classes(tuple(words or numbers.tolist()))


def _threshold(values: np.ndarray, given: float | None, name: str) -> float:
    low, high = values[0], values[-1]
    if given is None and len(values) > 2:
        raise StudyError(
            f"{name} has {len(values):,} values, from {low:g} to {high:g}. "
            "Name the lowest positive one with --set threshold=N."
        )
    if given is not None and not low < given <= high:
        raise StudyError(
            f"threshold={given:g} leaves one class: {name} runs from {low:g} to {high:g}"
        )
    return float(high if given is None else given)
