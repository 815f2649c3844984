"""Who votes in a fold, and with what share. Only validation predictions decide."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from trainables.core.summary import ENSEMBLE
from trainables.core.task import SearchResult
from trainables.core.trials import Search, Trial, tuned, untuned
from trainables.core.voting import method_shares
from trainables.text.methods.base import Refit, TextMethod
from trainables.text.protocol import FEWEST_IN_A_SPLIT, Protocol


class Vote(NamedTuple):
    trial: Trial
    refit: Refit
    share: float


@dataclass(frozen=True)
class Committee:
    """A committee is the trials that one search chose."""

    method: TextMethod
    search: Search
    result: SearchResult[Refit]

    def votes(self) -> list[Vote]:
        """A method that gives its trials no shares gives them equal votes."""
        chosen = tuned(self.result.chosen)
        pairs = zip(chosen, self.result.refits, strict=False)  # the last refits may be no voters
        return [Vote(trial, refit, trial.share or 1 / len(chosen)) for trial, refit in pairs]

    def untuned(self) -> Self | None:
        """Return a committee of trial 0 alone, if that was refitted."""
        for trial, refit in zip(self.result.chosen, self.result.refits, strict=False):
            if trial.number == 0:
                alone = replace(self.result, chosen=untuned([trial]), refits=[refit])
                return replace(self, result=alone)
        return None

    def on_validation(self, rows: np.ndarray) -> np.ndarray:
        own = self.method.validation_rows(self.search)
        places = own.argsort()[np.sort(own).searchsorted(rows)]
        parts = [
            share * self.method.predictions(self.search, trial.outcome.predictions)[..., places]
            for trial, _, share in self.votes()
        ]
        return np.asarray(np.sum(parts, 0))

    def on_test(self) -> np.ndarray:
        parts = []
        for trial, refit, share in self.votes():
            calibration = self.method.calibration(self.search, trial.outcome.predictions)
            parts.append(share * calibration.predict(refit.test_scores, self.method.protocol.kind))
        return np.asarray(np.sum(parts, 0))


@dataclass(frozen=True)
class Ensemble:
    committees: Mapping[str, Committee]  # by method
    shares: Mapping[str, float]

    @classmethod
    def choose(cls, protocol: Protocol, committees: Mapping[str, Committee]) -> Self:
        shares = choose_shares(protocol, list(committees.values()))
        return cls(committees, dict(zip(committees, shares, strict=True)))

    def on_test(self) -> dict[str, np.ndarray]:
        """Return each method's predictions, and where there are several, the ENSEMBLE's."""
        own = {name: committee.on_test() for name, committee in self.committees.items()}
        if len(own) > 1:
            own[ENSEMBLE] = np.sum([share * own[name] for name, share in self.shares.items()], 0)
        return own

    def votes(self) -> list[tuple[Committee, Vote]]:
        """Return every voter that has a share, as a share of the whole."""
        return [
            (committee, vote._replace(share=self.shares[name] * vote.share))
            for name, committee in self.committees.items()
            for vote in committee.votes()
            if self.shares[name]
        ]


def choose_shares(protocol: Protocol, committees: Sequence[Committee]) -> list[float]:
    """Judge the committees on the validation texts that all of them left out."""
    rows = reduce(np.intersect1d, [own.method.validation_rows(own.search) for own in committees])
    is_enough = len(rows) >= FEWEST_IN_A_SPLIT
    if len(committees) == 1 or not (
        is_enough and protocol.metric.can_score(protocol.rows.label[rows])
    ):
        return [1 / len(committees)] * len(committees)

    def score(predictions: np.ndarray) -> float:
        return protocol.score(predictions, rows)

    return method_shares([own.on_validation(rows) for own in committees], score, score)
