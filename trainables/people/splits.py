"""Prepare a split for a method: fit its preprocessor on the training side, and apply it to both."""

from dataclasses import dataclass

import numpy as np

from trainables.core.seeds import derive
from trainables.people.data.cohort import Cohort
from trainables.people.data.targets import graded_target
from trainables.people.preprocessing import Preprocessor
from trainables.people.protocol import Protocol
from trainables.people.rows import Rows, Support, TrainingSet

CACHE_BYTES = 300e6  # of inner splits, on each worker


@dataclass(frozen=True)
class HeldOutUser:
    rows: Rows  # all of them, the support's too
    support: Support


@dataclass(frozen=True)
class Split:
    preprocessor: Preprocessor
    training: TrainingSet
    held_out: dict[int, HeldOutUser]


class Splitter:
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._inner: dict[tuple[str, int, type[Preprocessor]], Split] = {}

    def inner(self, fold: str, inner: int, preprocessing: type[Preprocessor]) -> Split:
        """Every pack of a search asks for the same few, so they are kept while they fit."""
        key = fold, inner, preprocessing
        if key in self._inner:
            return self._inner[key]
        protocol = self._protocol
        held = protocol.validation_users(fold, inner)
        users = np.setdiff1d(protocol.training_users(fold), held)
        split = self._split(users, held, preprocessing, derive(protocol.seed, fold, inner, "pool"))
        if (len(self._inner) + 1) * split.training.rows.x.nbytes < CACHE_BYTES:
            self._inner[key] = split
        return split

    def outer(
        self, fold: str, preprocessing: type[Preprocessor], seed: int, item_fold: int | None = None
    ) -> Split:
        """With an `item_fold`, nobody's rating of those items is trained on."""
        protocol, left_out = self._protocol, None
        if item_fold is not None:
            left_out = np.flatnonzero(protocol.item_folds() == item_fold)
        users = protocol.training_users(fold)
        return self._split(users, protocol.folds[fold], preprocessing, seed, left_out)

    def _split(
        self,
        users: np.ndarray,
        held: np.ndarray,
        preprocessing: type[Preprocessor],
        seed: int,
        left_out: np.ndarray | None = None,
    ) -> Split:
        """The extra users join `users` on the training side."""
        cohort, settings, kind = self._protocol.cohort, self._protocol.settings, self._protocol.kind
        users = np.concatenate([users, cohort.extra])
        rows, owner = cohort.rows_of(users), cohort.owners(users)
        order = rows - cohort.starts[users][owner]
        if left_out is not None:
            kept = ~np.isin(rows, left_out)
            rows, order = rows[kept], order[kept]
            owner = np.unique(owner[kept], return_inverse=True)[1]  # a user may have no row left
        raw, target = cohort.raw[rows], cohort.target[rows]
        if cohort.target_is_graded:
            target = graded_target(target, owner, kind)
        preprocessor = preprocessing.fit(raw, cohort.layout, settings, seed)
        training = TrainingSet(
            Rows(preprocessor.transform(raw), owner, cohort.item[rows], order),
            cohort.label[rows],
            target,
            kind,
            settings.support_size,
            seed,
        )
        held_out = {user: as_held_out(cohort, user, preprocessor) for user in held}
        return Split(preprocessor, training, held_out)


def as_held_out(cohort: Cohort, user: int, preprocessor: Preprocessor) -> HeldOutUser:
    """Of the user's labels, a method is given the support's alone."""
    own, support = cohort.rows(user), cohort.support(user)
    rows = Rows.of_new_user(preprocessor.transform(cohort.raw[own].copy()), cohort.item[own])
    return HeldOutUser(rows, Support(rows[support], cohort.label[own][support]))
