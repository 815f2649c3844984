"""A table's label column as numbers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from trainables.core.names import split_names
from trainables.errors import StudyError
from trainables.tables.categories import folded, usual_spellings
from trainables.tables.cells import as_numbers, filled, is_missing, refusal
from trainables.tables.label_checks import CODE, refuse_a_slip, refuse_codes

SPELLINGS = dict.fromkeys(("0", "no", "n", "false", "f", "negative", "neg"), 0.0)
SPELLINGS |= dict.fromkeys(("1", "yes", "y", "true", "t", "positive", "pos"), 1.0)
UNFAVOURABLE = re.compile(r"(dis|un|no|low|bad|sad|hate|down|reject|fail).*")
MOST_CLASSES = 30


@dataclass(frozen=True)
class Scale:
    """A study saw these labels. Its model refuses support rows on any other scale."""

    low: float
    high: float
    two_valued: bool
    words: Sequence[str] = ()  # which stand for 0, 1, ...; any positive ones come last
    classes: Sequence[float] = ()  # if the label is one of several classes, their ratings
    fine: bool = False  # whether it had so many values that new ones may well lie beyond its ends


@dataclass(frozen=True)
class Wanted:
    """These are the settings `label`, `threshold` and `positive_label`."""

    kind: str | None = None
    threshold: float | None = None
    positive: str | None = None

    def positives(self, words: Sequence[str]) -> set[str]:
        """`positive` is one of the `words`, or several with commas between. They come folded."""
        whole = folded(pd.Series([self.positive or ""]))[0]
        return {whole} if whole in set(folded(pd.Series(words))) else set(split_names(whole))


def is_yes_or_no(cells: pd.Series) -> bool:
    """Beside F or negative, N is no second way to write the same: it may be near, or neutral."""
    words = set(cells[~is_missing(cells)].str.lower().unique())
    return words <= SPELLINGS.keys() and not ("n" in words and words & {"f", "neg", "negative"})


def label_words(table: pd.DataFrame, column: str, wanted: Wanted, path: Path) -> list[str]:
    """Return the words that the labels are, or none for numbers and for yes and no.

    Of two, unless the user names the positive one, a word such as "dislike" or "low" is the
    negative one. Failing that, it is the first in the alphabet.
    """
    names = folded(table[column])
    given = ~is_missing(names) | (names == "none")  # as in none, mild and severe
    words = usual_spellings(table[column][given], names[given])  # under their folded names
    is_number = as_numbers(table, path, [column])[0][column][given].notna()
    if wanted.positive is not None:
        positive = words.index.isin(wanted.positives(list(words)))
        if positive.sum() != len(wanted.positives(list(words))) or positive.all():
            raise StudyError(
                f"positive_label={wanted.positive} must name some of the labels but not all, and "
                f"{path} has {', '.join(words.index[:10])}"
            )
        return [*words[~positive], *words[positive]]
    if wanted.kind == "classes":
        if is_number.all():
            return []
    elif is_number.any() or _is_yes_or_no_but_for_slips(names):
        return []
    if len(words) > MOST_CLASSES:
        raise StudyError(
            f"{path}: {column} has {len(words):,} different words ({', '.join(words[:5])}), and a "
            f"label takes up to {MOST_CLASSES}, or numbers"
        )
    if len(words) == 2:
        return [
            words[name] for name in sorted(words.index, key=lambda w: not UNFAVOURABLE.match(w))
        ]
    return list(words)


def _is_yes_or_no_but_for_slips(names: pd.Series) -> bool:
    spelt = names.isin(SPELLINGS)
    slips = (~spelt & ~is_missing(names)).sum()
    return bool(slips <= min(2, len(names) // 20) and is_yes_or_no(names[spelt]))


def read_ratings(table: pd.DataFrame, column: str, words: Sequence[str], path: Path) -> pd.Series:
    cells = filled(table[column], path)
    names = folded(cells)
    if words:
        place = names.map({word: k for k, word in enumerate(folded(pd.Series(words)))})
        if place.isna().any():
            known = f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]
            raise refusal(path, cells[place.isna()], f"the labels are {known}")
        return place.astype(float)
    spelt = names.isin(SPELLINGS)
    digits = cells.mask(spelt, names[spelt].map(lambda word: f"{SPELLINGS[word]:g}"))
    rating = as_numbers(table.assign(**{column: digits}), path, [column])[0][column]
    if rating.isna().any():
        is_word = not is_missing(cells[rating.isna()]).iloc[0]
        hint = ". If the labels are classes, add --set label=classes" if is_word else ""
        raise refusal(path, cells[rating.isna()], f"a number is needed{hint}")
    return rating


def checked_ratings(
    table: pd.DataFrame, column: str, words: Sequence[str], path: Path, wanted: Wanted, kept: bool
) -> pd.Series:
    """Refuse codes for "no answer", unless the user has `kept` the column, and stray values."""
    rating = read_ratings(table, column, words, path)
    if not kept and wanted.kind != "classes":
        refuse_codes(rating, path)
    if wanted == Wanted():
        refuse_a_slip(table[column], rating, path)
    return rating


def refuse_other_scale(cells: pd.Series, rating: pd.Series, scale: Scale, path: Path) -> None:
    """Labels of 1 and 2, say, would all count as positive for a model of 0 and 1."""
    if scale.classes:
        fits, known = rating.isin(scale.classes), ", ".join(f"{c:g}" for c in scale.classes)
    elif scale.two_valued:
        fits, known = rating.isin([scale.low, scale.high]), f"{scale.low:g} and {scale.high:g}"
    else:
        # A study's users may never have used an end of their scale.
        margin = (scale.high - scale.low) / 3
        fits = rating.between(scale.low - margin, scale.high + margin)
        if scale.fine and fits.mean() > 0.5:
            fits |= ~rating.map("{:.12g}".format).str.fullmatch(CODE.pattern)
        if rating.isin([0, 1]).all() and scale.low > 0:
            fits &= rating != 0
        known = f"from {scale.low:g} to {scale.high:g}"
    if not fits.all():
        raise refusal(path, cells[~fits], f"the study's labels were {known}")
