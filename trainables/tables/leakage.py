"""Stop a study whose inputs hold the answer."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import gammaln
from sklearn.feature_extraction.text import CountVectorizer

from trainables.core.names import listed
from trainables.errors import StudyError
from trainables.labels.kinds import LabelKind
from trainables.labels.metrics import AUC
from trainables.tables.cells import is_missing
from trainables.tables.label_checks import codes_among
from trainables.tables.label_cuts import Cut, label_cuts

NEARLY_PERFECT, STRONG = 0.98, 0.9  # AUC, to stop at and to mention
PERFECT = 0.999  # on one cut of several
FEW_TEXTS = 20  # a text column with no more distinct values is checked as a code
CELLS_AT_ONCE = 4_000_000
IMPLAUSIBLE = -20.0  # the logarithm of a chance: about one in a billion
PURE, COVERED = 0.99, 0.1  # of a set of rows in one class, and of that class in the set


@dataclass(frozen=True)
class _Labels:
    label: np.ndarray
    users: list[np.ndarray]  # the rows of each user who has both labels
    rate: np.ndarray  # for each row, its user's share of positives
    distinct: np.ndarray  # one row of each item
    sides: dict[bool, str]  # see Cut

    @classmethod
    def of(cls, cut: Cut, user: np.ndarray, distinct: np.ndarray) -> "_Labels":
        by_user = pd.Series(cut.label).groupby(user)
        users = [rows for rows in by_user.indices.values() if 0 < cut.label[rows].mean() < 1]
        return cls(cut.label, users, by_user.transform("mean").to_numpy(), distinct, cut.sides)


def refuse_leakage(
    inputs: pd.DataFrame,
    kind: LabelKind,
    label: np.ndarray,
    user: np.ndarray,
    item: np.ndarray | None,
    order: str | None,
    keep: Collection[str],
) -> list[str]:
    """Return notes on the columns that are only very strong, or that the user chose to `keep`.

    The rows are sorted by the column named `order`. A column is tried on each cut of the label.
    """
    distinct = np.arange(len(label)) if item is None else np.unique(item, return_index=True)[1]
    cuts = [_Labels.of(cut, user, distinct) for cut in label_cuts(kind, label)]
    if order and order not in keep:
        position = pd.Series(label).groupby(user).cumcount().to_numpy(float)[None]
        strength = np.mean([_within_users(position, cut)[0] for cut in cuts])
        if strength >= NEARLY_PERFECT:
            raise StudyError(
                f"the column {order} alone predicts the label (AUC {strength:.3f}), so it was "
                "probably made from it. Check --order."
            )
    strong = []
    for by_cut in zip(*(_strengths(inputs, cut) for cut in cuts), strict=True):
        (name, *_), strengths, patterns = zip(*by_cut, strict=True)
        # A real measure may well tell some classes of several, though hardly one perfectly.
        strength = max(strengths) if max(strengths) >= PERFECT else min(strengths)
        pattern = max(patterns)
        finding = pattern or f"alone predicts the label (AUC {strength:.3f})"
        if (pattern or strength >= NEARLY_PERFECT) and name not in keep:
            raise StudyError(
                f"the column {name} {finding}, so it was probably made from it. Leave it out with "
                "--ignore or, if it is known before the label is, add --keep."
            )
        if pattern or max(strengths) >= NEARLY_PERFECT or strength >= STRONG:
            strong.append(name)
    if not strong:
        return []
    return [f"Nearly enough alone, so check that each is known before the label: {listed(strong)}."]


def _strengths(inputs: pd.DataFrame, labels: _Labels) -> Iterator[tuple[str, float, str]]:
    """Yield each column's name, the best AUC that it gives alone, and any one-sided pattern."""
    columns, unmeasured = inputs.select_dtypes("number"), {}
    for name, cells in inputs.select_dtypes(exclude="number").items():
        if cells.dtype == "category":
            unmeasured[name] = np.where(is_missing(cells), np.nan, cells.cat.codes)
        elif cells.dtype == "str":
            codes = pd.factorize(cells.str.casefold())[0] if cells.nunique() <= FEW_TEXTS else 0
            unmeasured[name] = np.where(is_missing(cells), np.nan, codes)
            yield str(name), _by_a_word(cells, labels.label), ""
        else:
            unmeasured[name] = cells.rank()
    columns = pd.concat([columns, pd.DataFrame(unmeasured, inputs.index)], axis=1)
    step = max(1, CELLS_AT_ONCE // len(columns))
    for start in range(0, columns.shape[1], step):
        block = columns.iloc[:, start : start + step]
        values = block.to_numpy(float).T
        filled = block.fillna(block.median()).fillna(0).to_numpy(float).T
        # Where everyone agrees on an item, its features tell the label, but not another item's.
        rows = labels.distinct
        by_value = _by_value(values, labels.label)
        if len(rows) < len(labels.label):
            by_value[_by_value(values[:, rows], labels.label[rows]) < STRONG] = 0.5
        overall = np.abs(AUC.score(filled, labels.label) - 0.5) + 0.5
        strength = np.max([overall, by_value, _within_users(filled, labels)], axis=0)
        # Of a category or a date, only whether it is missing makes a pattern.
        values = values * ~block.columns.isin(unmeasured)[:, None]
        yield from zip(block.columns, strength, _one_sided(values, labels), strict=True)


def _within_users(values: np.ndarray, labels: _Labels) -> np.ndarray:
    """Average the AUC within users. With enough rows, each may have a direction of their own."""
    rows = np.array([len(rows) for rows in labels.users])
    positives = np.array([labels.label[rows].sum() for rows in labels.users])
    orders = gammaln(rows + 1) - gammaln(positives + 1) - gammaln(rows - positives + 1)
    if -orders.sum() > IMPLAUSIBLE:  # so few rows could be in perfect order by chance
        return np.full(len(values), 0.5)
    lift = np.array([AUC.score(values[:, rows], labels.label[rows]) for rows in labels.users]) - 0.5
    if np.sum(np.log(2) - orders) < IMPLAUSIBLE:
        return np.asarray(0.5 + np.abs(lift).mean(0))
    return np.asarray(0.5 + np.abs(lift.mean(0)))


def _by_value(values: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Score guessing each label from the other rows with that value, or the nearest ones.

    This sees any pattern, rising or not. Missing is a value of its own.
    """
    if not 0 < label.sum() < len(label):
        return np.full(len(values), 0.5)
    order = np.argsort(values, axis=1)
    ordered = np.nan_to_num(np.take_along_axis(values, order, 1), nan=np.inf)
    place, changes = np.arange(len(label)), ordered[:, 1:] != ordered[:, :-1]
    first = np.maximum.accumulate(np.pad(changes, [(0, 0), (1, 0)]) * place, axis=1)
    ends = np.where(np.pad(changes, [(0, 0), (0, 1)]), place + 1, len(label))
    end = np.minimum.accumulate(ends[:, ::-1], axis=1)[:, ::-1]
    alone = end - first == 1
    first, end = (first - 2 * alone).clip(0), (end + 2 * alone).clip(max=len(label))
    sums = np.pad(label[order].cumsum(1), [(0, 0), (1, 0)])
    others = np.take_along_axis(sums, end, 1) - np.take_along_axis(sums, first, 1) - label[order]
    guess = np.empty(values.shape)
    np.put_along_axis(guess, order, others / (end - first - 1).clip(1), 1)
    return AUC.score(guess.round(2), label)


def _one_sided(values: np.ndarray, labels: _Labels) -> Iterator[str]:
    """Say if a column is filled, a code, or off a usual value such as 0, for one label only."""
    for column in values:
        missing = np.isnan(column)
        sets = {"is missing": missing, "is filled": ~missing} if missing.any() else {}
        distinct, counts = np.unique(column[~missing], return_counts=True)
        if len(distinct) >= 10 and counts.max() >= COVERED * len(column):
            usual = distinct[counts.argmax()]
            sets[f"is {usual:g}"] = column == usual
            sets[f"is other than {usual:g}"] = ~missing & (column != usual)
        sets |= {f"is {code:g}": column == code for code in codes_among(distinct)}
        patterns = [
            f"{what} only where the label is {words}"
            for what, rows in sets.items()
            for side, words in labels.sides.items()
            if _holds_only(rows, side, labels)
        ]
        yield patterns[0] if patterns else ""


def _holds_only(rows: np.ndarray, positive: bool, labels: _Labels) -> bool:
    """Say if `rows` are a good part of one class and no more, beyond their users' leanings."""
    side, rate = labels.label == positive, labels.rate if positive else 1 - labels.rate
    inside = rows & side
    if inside.sum() < max(PURE * rows.sum(), COVERED * side.sum()):
        return False
    return bool(np.log(rate[inside]).sum() < IMPLAUSIBLE)


def _by_a_word(texts: pd.Series, label: np.ndarray) -> float:
    """Return the best AUC of one word's presence."""
    if not texts.str.contains(r"[^\s.,;:!?]").any():
        return 0.5
    has = CountVectorizer(binary=True, token_pattern=r"[^\s.,;:!?]+").fit_transform(texts)
    lift = np.asarray(has[label].mean(0) - has[~label].mean(0))
    return float(0.5 + np.abs(lift).max() / 2)
