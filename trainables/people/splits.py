"""Prepare a split for a method: fit its preprocessor on the training side, and apply it to both."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.pieces import NOTHING_MADE, Made
from trainables.core.seeds import derive
from trainables.people.blending.calibration import Calibrator
from trainables.people.blending.terms import PersonalTerms
from trainables.people.data.targets import training_target
from trainables.people.method import Method
from trainables.people.pieces import FoldsTerms
from trainables.people.preprocessing.base import Preprocessor, RawTraining
from trainables.people.preprocessing.grouped import GroupedInputs
from trainables.people.protocol import Protocol
from trainables.people.rows import NewUser, Rows, TargetScale, TrainingSet

CACHE_BYTES = 300e6  # of inner splits, on each worker
CALIBRATORS = 12  # that it keeps


@dataclass(frozen=True)
class Split:
    preprocessor: Preprocessor
    training: TrainingSet
    held_out: dict[int, NewUser]  # each with all of their rows, the support's too


class Splitter:
    def __init__(self, protocol: Protocol) -> None:
        self._protocol = protocol
        self._inner: dict[tuple[Hashable, type[Preprocessor]], Split] = {}
        self._calibrators: dict[tuple[str, bool], Calibrator] = {}

    def inner(self, fold: str, inner: int, preprocessing: type[Preprocessor]) -> Split:
        """Every wave and method asks for the same few, so they are kept while they fit."""
        users = self._protocol.inner_split(fold, inner)
        key = users.key, preprocessing
        if key in self._inner:
            return self._inner[key]
        seed = derive(self._protocol.seed, *users.key, "pool")
        split = self._split(users.training, users.held_out, preprocessing, seed)
        if (len(self._inner) + 1) * split.training.rows.x.nbytes < CACHE_BYTES:
            self._inner[key] = split
        return split

    def outer(
        self, fold: str, preprocessing: type[Preprocessor], item_fold: int | None = None
    ) -> Split:
        """With an `item_fold`, nobody's rating of those items is trained on."""
        protocol, left_out = self._protocol, None
        users, seed = protocol.training_users(fold), derive(protocol.seed, fold, "refit")
        if item_fold is not None:
            left_out = np.flatnonzero(protocol.item_folds() == item_fold)
            seed = derive(protocol.seed, fold, "items", item_fold)
        return self._split(users, protocol.folds[fold], preprocessing, seed, left_out)

    def is_personal(self, method: Method) -> bool:
        return method.personal_terms and self._protocol.settings.personal != 0

    def personal_terms(self, fold: str) -> Arrays:
        """They are learnt once, on all of a fold's training users, for every method."""
        split = self.outer(fold, GroupedInputs)
        return PersonalTerms.learn(split.preprocessor, split.training).save()

    def calibrator(self, fold: str, method: Method, made: Made = NOTHING_MADE) -> Calibrator:
        protocol, key = self._protocol, (fold, self.is_personal(method))
        if key not in self._calibrators:
            if len(self._calibrators) == CALIBRATORS:
                del self._calibrators[next(iter(self._calibrators))]
            terms = None
            if self.is_personal(method):
                arrays = made.get(FoldsTerms.of(fold).name) or self.personal_terms(fold)
                # Ray's copies are read-only, which torch does not allow for.
                terms = PersonalTerms.load({name: own.copy() for name, own in arrays.items()})
            self._calibrators[key] = Calibrator.of(protocol, protocol.training_users(fold), terms)
        return self._calibrators[key]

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
            preprocessor.groups(),
            cohort.target[rows],
        )
        held_out = dict(zip(held, cohort.questions(held).seen_through(preprocessor), strict=True))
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
