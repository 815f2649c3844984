"""Split the source texts first, and only then add translations, to the training side alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from trainables.errors import StudyError
from trainables.text.augmentation import Rows


@dataclass(frozen=True)
class Split:
    originals: np.ndarray  # to train on
    scored: np.ndarray  # always originals
    allowed: np.ndarray  # for each row, whether it may be trained on

    def training_rows(self, rows: Rows, config: Mapping[str, Any]) -> np.ndarray:
        return rows.augmented(self.originals, config, self.allowed)


def hold_out(
    rows: Rows, among: np.ndarray, scored: np.ndarray, languages: Sequence[str] = ()
) -> Split:
    """Train on `among`, less whatever is related to a text outside it or in `scored`."""
    kept_out = rows.group[np.union1d(scored, np.setdiff1d(rows.originals, among))]
    allowed = ~np.isin(rows.group, kept_out) & ~np.isin(rows.language, languages)
    allowed &= allowed[rows.source]
    return Split(among[allowed[among]], scored, allowed)


def grouped_folds(rows: Rows, among: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """Deal folds that are stratified by label band, and keep each group of texts together."""
    texts, first = np.unique(rows.group[among], return_index=True)
    bands = rows.band[among][first]
    sizes = np.bincount(bands)
    bands = np.where(sizes[bands] < folds, sizes.argmax(), bands)  # too rare to be in every fold
    dealt = StratifiedKFold(folds, shuffle=True, random_state=seed).split(texts, bands)
    return [among[np.isin(rows.group[among], texts[held])] for _, held in dealt]


def given_folds(rows: Rows, among: np.ndarray) -> list[np.ndarray]:
    """Return the folds that the user's column makes, if any."""
    fold = rows.fold[among]
    return [among[fold == k] for k in np.unique(fold[fold >= 0])]


def outer_folds(rows: Rows, among: np.ndarray, folds: int, seed: int) -> list[np.ndarray]:
    """Deal texts to be held out. One fold is a fifth of them."""
    if given := given_folds(rows, among):
        return given
    # Bands come from labels, which must not choose the test texts.
    unbanded = replace(rows, band=np.zeros_like(rows.band))
    if folds > (groups := len(np.unique(rows.group[among]))):
        raise StudyError(f"{groups} groups of texts are too few for folds={folds}")
    return grouped_folds(unbanded, among, folds if folds > 1 else 5, seed)[:folds]


def validation_splits(
    rows: Rows, among: np.ndarray, scheme: str, held_out: Sequence[str], seed: int
) -> list[Split]:
    if scheme == "languages":
        return [hold_out(rows, among, among[np.isin(rows.language[among], held_out)], held_out)]
    folds = given_folds(rows, among)
    if len(folds) < 2:
        folds = grouped_folds(rows, among, 10 if scheme == "10-fold" else 5, seed)
    if scheme == "holdout":
        folds = folds[:1]
    return [hold_out(rows, among, scored) for scored in folds]


def split_after_augmenting(
    rows: Rows, whole: Split, config: Mapping[str, Any], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Leak on purpose, to measure it: return training and validation rows that share sources."""
    mixed = np.random.default_rng(seed).permutation(whole.training_rows(rows, config))
    return mixed[len(mixed) // 5 :], mixed[: len(mixed) // 5]
