"""Prepare a split for a method: fit its preprocessor on the training side, and apply it to both."""

from dataclasses import dataclass

import numpy as np

from trainables.core.seeds import derive
from trainables.people.blending.personal import Supports, gather_supports
from trainables.people.data.cohort import Cohort
from trainables.people.data.targets import training_target
from trainables.people.preprocessing.base import Preprocessor, RawTraining
from trainables.people.preprocessing.scaler import RankScaler
from trainables.people.protocol import Protocol
from trainables.people.rows import NewUser, Rows, Support, TargetScale, TrainingSet

CACHE_BYTES = 300e6  # of inner splits, on each worker


@dataclass(frozen=True)
class Split:
    preprocessor: Preprocessor
    training: TrainingSet
    held_out: dict[int, NewUser]  # each with all of their rows, the support's too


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

    def personal_scaler(self, fold: str) -> RankScaler:
        """Return the scale on which a user's rows count as alike."""
        protocol = self._protocol
        seed = derive(protocol.seed, fold, "refit")
        return RankScaler.fit(self._training(protocol.training_users(fold), seed)[1])

    def _split(
        self,
        users: np.ndarray,
        held: np.ndarray,
        preprocessing: type[Preprocessor],
        seed: int,
        left_out: np.ndarray | None = None,
    ) -> Split:
        protocol, cohort = self._protocol, self._protocol.cohort
        rows, raw, scale = self._training(users, seed, left_out)
        preprocessor, x = preprocessing.fit_transform(raw)
        training = TrainingSet(
            Rows(x, raw.user, cohort.item[rows], cohort.place[rows]),
            cohort.label[rows],
            raw.target,
            protocol.kind,
            protocol.settings.support_size,
            seed,
            scale,
            cohort.layout,
        )
        held_out = dict(zip(held, as_new_users(cohort, held, preprocessor), strict=True))
        return Split(preprocessor, training, held_out)

    def _training(
        self, users: np.ndarray, seed: int, left_out: np.ndarray | None = None
    ) -> tuple[np.ndarray, RawTraining, TargetScale]:
        """The extra users join `users`. The first result is their rows' places in the cohort."""
        protocol, cohort = self._protocol, self._protocol.cohort
        users = np.concatenate([users, cohort.extra])
        rows, owner = cohort.rows_of(users), cohort.owners(users)
        if left_out is not None:
            kept = ~np.isin(rows, left_out)
            rows = rows[kept]
            owner = np.unique(owner[kept], return_inverse=True)[1]  # a user may have no row left
        target, scale = training_target(
            cohort.target[rows], cohort.label[rows], owner, protocol.kind, cohort.target_by_user
        )
        raw = RawTraining(cohort.raw[rows], owner, target, cohort.layout, protocol.settings, seed)
        return rows, raw, scale


def as_new_users(cohort: Cohort, users: np.ndarray, preprocessor: Preprocessor) -> list[NewUser]:
    """Of each user's labels, a method is given the support's alone."""
    if not len(users):
        return []
    x = preprocessor.transform(cohort.raw[cohort.rows_of(users)])
    new_users = []
    for user, own_x in zip(users, np.split(x, cohort.sizes(users).cumsum()[:-1]), strict=True):
        own = cohort.rows(user)
        rows, given = Rows.of_new_user(own_x, cohort.item[own]), cohort.given[own]
        known = None if cohort.earlier is None else cohort.earlier[own]
        new_users.append(NewUser(rows, Support(rows[given], cohort.label[own][given], known)))
    return new_users


def supports_of(protocol: Protocol, users: np.ndarray, scaler: RankScaler) -> Supports:
    new_users = as_new_users(protocol.cohort, users, scaler)
    return gather_supports(new_users, protocol.settings.support_size)
