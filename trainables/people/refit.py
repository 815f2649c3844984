"""Train a search's choice on the whole training side of its fold, and score the test users."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.seeds import derive
from trainables.core.trials import Trial
from trainables.people.committee import Committee, fit_committee
from trainables.people.folds import EVERYONE
from trainables.people.method import Method
from trainables.people.preprocessing.standard import StandardInputs
from trainables.people.protocol import Protocol
from trainables.people.selection import tuned, untuned
from trainables.people.splits import Split, Splitter

# A refit's fields hold either one array, or several under their own names.
SINGLE = ("tuned", "untuned", "diagnostic")
GROUPED = ("committee", "preprocessor", "personal_scaler")


@dataclass(frozen=True)
class Diagnostic:
    """A data set may measure something of its own in how a method encodes the test users."""

    table: str  # its name among the study's tables, which has each user's means
    columns: tuple[str, ...]
    measure: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]  # encoding, label, user


@dataclass
class Refit:
    """Each array holds its users end to end. A fold with no test users leaves some unset."""

    tuned: np.ndarray | None = None  # (2, ..., test rows), from the committee of the top trials
    untuned: np.ndarray | None = None  # the same from trial 0, unless it was chosen alone
    diagnostic: np.ndarray | None = None  # (columns, test rows)
    personal_scaler: Arrays = field(default_factory=dict)  # see Splitter.personal_scaler

    # Only the fold of everyone has these, for the exported model.
    committee: Arrays = field(default_factory=dict)
    preprocessor: Arrays = field(default_factory=dict)

    def to_arrays(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in SINGLE if getattr(self, name) is not None}
        for name in GROUPED:
            arrays |= with_prefix(name, getattr(self, name))
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Refit":
        single: dict[str, Any] = {name: arrays.get(name) for name in SINGLE}
        grouped: dict[str, Any] = {name: under_prefix(name, arrays) for name in GROUPED}
        return cls(**single, **grouped)


@dataclass(frozen=True)
class Refitter:
    protocol: Protocol
    method: Method
    fold: str
    chosen: Sequence[Trial]
    device: str

    def on_every_item(self, diagnostic: Diagnostic | None) -> Refit:
        protocol, fold = self.protocol, self.fold
        seed = derive(protocol.seed, fold, "refit")
        split = Splitter(protocol).outer(fold, self.method.preprocessor, seed)
        committee = self._committee(split, tuned(self.chosen, protocol.settings.top), seed)
        if isinstance(split.preprocessor, StandardInputs):
            scaler = split.preprocessor.scaler  # which is the same, and already fitted
        else:
            scaler = Splitter(protocol).personal_scaler(fold)

        refit = Refit(personal_scaler=scaler.save())
        if fold == EVERYONE:
            refit.committee = committee.save()
            refit.preprocessor = split.preprocessor.save()
        elif len(self.chosen) > 1 and untuned(self.chosen):
            refit.untuned = _scores(self._committee(split, untuned(self.chosen), seed), split)
        if split.held_out:
            refit.tuned = _scores(committee, split)
            if diagnostic:
                refit.diagnostic = self._measure(diagnostic, committee, split)
        return refit

    def without_items(self, item_fold: int) -> Refit:
        protocol = self.protocol
        seed = derive(protocol.seed, self.fold, "items", item_fold)
        split = Splitter(protocol).outer(self.fold, self.method.preprocessor, seed, item_fold)
        committee = self._committee(split, tuned(self.chosen, protocol.settings.top), seed)
        return Refit(tuned=_scores(committee, split))

    def _committee(self, split: Split, trials: Sequence[Trial], seed: int) -> Committee:
        models = self.protocol.settings.models
        return fit_committee(self.method, split.training, trials, models, seed, self.device)

    def _measure(
        self, diagnostic: Diagnostic, committee: Committee, split: Split
    ) -> np.ndarray | None:
        encodings = []
        for held in split.held_out.values():
            encoding = committee.voters[0].encode(held.rows)
            if encoding is None:
                return None
            encodings.append(encoding)
        cohort, users = self.protocol.cohort, self.protocol.folds[self.fold]
        side = self.protocol.kind.side(cohort.label[cohort.rows_of(users)])
        return diagnostic.measure(np.vstack(encodings), side, cohort.owners(users))


def _scores(committee: Committee, split: Split) -> np.ndarray:
    by_user = [committee.scores(held.rows, held.support) for held in split.held_out.values()]
    return np.concatenate(by_user, axis=-1)
