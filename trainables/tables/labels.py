"""A table's label column as numbers, and which of them are positive."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trainables.errors import StudyError
from trainables.tables.cells import as_numbers, filled, is_missing, numbers, refusal

SPELLINGS = dict.fromkeys(("0", "no", "n", "false", "f", "negative", "neg"), 0.0)
SPELLINGS |= dict.fromkeys(("1", "yes", "y", "true", "t", "positive", "pos"), 1.0)
UNFAVOURABLE = re.compile(r"(dis|un|no|low|bad|sad|hate|down|reject|fail).*")


@dataclass(frozen=True)
class Scale:
    """A study saw these labels. Its model refuses support rows on any other scale."""

    low: float
    high: float
    two_valued: bool
    words: Sequence[str] = ()  # the negative one and the positive one, which stand for 0 and 1


def is_yes_or_no(cells: pd.Series) -> bool:
    return bool((cells.str.lower().isin(SPELLINGS) | is_missing(cells)).all())


def label_words(table: pd.DataFrame, column: str, positive: str | None, path: Path) -> list[str]:
    """Return the negative word and the positive one, or none for numbers and for yes and no.

    Unless `positive` names one, a word such as "dislike" or "low" is the negative one. Failing
    that, it is the first in the alphabet.
    """
    cells = table[column].str.casefold()
    words = sorted(cells[~is_missing(cells)].unique())
    if positive is not None:
        if len(words) != 2 or positive.casefold() not in words:
            raise StudyError(
                f"positive_label={positive} must be one of two labels, and {path} has "
                f"{', '.join(words[:10])}"
            )
        return sorted(words, key=lambda word: word == positive.casefold())
    if is_yes_or_no(cells) or as_numbers(table, path, [column])[0][column].notna().any():
        return []
    if len(words) > 2 and cells.isin(SPELLINGS).mean() < 0.5:
        raise StudyError(
            f"{path}: {column} has {len(words):,} different words ({', '.join(words[:5])}), and a "
            "label takes two, or numbers"
        )
    if len(words) != 2 or cells.isin(SPELLINGS).mean() > 0.99:
        return []
    return sorted(words, key=lambda word: not UNFAVOURABLE.fullmatch(word))


def read_ratings(table: pd.DataFrame, column: str, words: Sequence[str], path: Path) -> pd.Series:
    cells = filled(table[column], path)
    folded = cells.str.casefold()
    if words:
        wrong = cells[~folded.isin(words)]
        if len(wrong):
            raise refusal(path, wrong, f"the labels are {words[0]} and {words[1]}")
        return (folded == words[1]).astype(float)
    spelt = folded.isin(SPELLINGS)
    digits = cells.mask(spelt, folded[spelt].map(lambda word: f"{SPELLINGS[word]:g}"))
    return numbers(table.assign(**{column: digits}), path, [column], required=True)[column]


def refuse_other_scale(cells: pd.Series, rating: pd.Series, scale: Scale, path: Path) -> None:
    """Labels of 1 and 2, say, would all count as positive for a model of 0 and 1."""
    if scale.two_valued:
        fits, known = rating.isin([scale.low, scale.high]), f"{scale.low:g} and {scale.high:g}"
    else:
        # A study's users may never have used an end of their scale.
        margin = (scale.high - scale.low) / 3
        fits = rating.between(scale.low - margin, scale.high + margin)
        if rating.isin([0, 1]).all() and scale.low > 0:
            fits &= rating != 0
        known = f"from {scale.low:g} to {scale.high:g}"
    if not fits.all():
        raise refusal(path, cells[~fits], f"the study's labels were {known}")


def choose_threshold(rating: pd.Series, given: float | None, path: Path) -> float:
    low, high = rating.min(), rating.max()
    if low == high:
        raise StudyError(f"{path}: every {rating.name} is the same")
    if given is None and rating.nunique() > 2:
        raise StudyError(
            f"{path}: {rating.name} has {rating.nunique()} values, from {low:g} to {high:g}. "
            "Name the lowest positive one with --set threshold=N."
        )
    if given is not None and not low < given <= high:
        raise StudyError(
            f"threshold={given:g} leaves one class: {rating.name} runs from {low:g} to {high:g}"
        )
    return float(high if given is None else given)
