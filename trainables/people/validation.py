"""A trial's inner score: each training user is scored by models that left that user out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.pieces import Made
from trainables.core.seeds import derive
from trainables.core.trials import Budget, Outcome, Search
from trainables.people.blending.calibration import Calibrator
from trainables.people.committee import both_scores
from trainables.people.method import Member, Method
from trainables.people.pieces import Configs, InnerFit
from trainables.people.protocol import Protocol
from trainables.people.selection import NO_CHECKPOINTS, at_best_checkpoint
from trainables.people.splits import Split, Splitter


@dataclass(frozen=True)
class Validator:
    protocol: Protocol
    splitter: Splitter
    method: Method
    search: Search
    budget: Budget

    @property
    def seeds(self) -> int:
        return self.budget.seeds if self.method.seeded else 1

    def fits(self, configs: Configs) -> list[InnerFit]:
        count = self.protocol.inner_splits(self.search.fold, self.budget.repeats)
        return [
            InnerFit.of(self.protocol, self.search, inner, configs, self.seeds)
            for inner in range(count)
        ]

    def fit(self, inner: int, configs: Configs, device: str) -> Arrays:
        """Return each configuration's scores, as (checkpoints, 2, *kind.shape, held-out rows)."""
        fold, scores = self.search.fold, list[np.ndarray]()
        split = self.splitter.inner(fold, inner, self.method.preprocessor)
        seed = derive(self.protocol.seed, *self.protocol.inner_split(fold, inner).key)
        # Trial 0 may have checkpoints of its own, and then it trains by itself.
        for _, alike in groupby(configs, _checkpoints):
            scores.extend(self._held_out_scores(split, list(alike), seed, device))
        return {str(number): own for number, own in enumerate(scores)}

    def outcomes(self, configs: Configs, device: str, made: Made) -> list[Outcome]:
        fits = [
            made.get(fit.name) or self.fit(fit.inner, configs, device) for fit in self.fits(configs)
        ]
        calibrator = self.splitter.calibrator(self.search.fold, self.method, made)
        outcomes, score = [], self.protocol.inner_score(self.search.fold)
        places = [self._places(inner) for inner in range(len(fits))]
        for number, config in enumerate(configs):
            shape = *fits[0][str(number)].shape[:-1], len(calibrator.label)
            scores = np.zeros(shape, np.float32)
            for fit, (in_fit, in_search) in zip(fits, places, strict=True):
                scores[..., in_search] += fit[str(number)][..., in_fit] / self.budget.repeats
            final = np.array([self._finished(own, calibrator) for own in scores])
            curve = np.array([score(own) if np.isfinite(own).all() else np.nan for own in final])
            stages = np.concatenate([scores, final[:, None]], 1, dtype=np.float32)
            outcomes.append(at_best_checkpoint(_checkpoints(config), curve, stages))
        return outcomes

    def _held_out_scores(
        self, split: Split, configs: Sequence[Mapping[str, Any]], seed: int, device: str
    ) -> np.ndarray:
        """Return (configs, checkpoints, 2, *kind.shape, rows), averaged over seeds."""
        members = [Member(own, derive(seed, k)) for own in configs for k in range(self.seeds)]
        by_checkpoint = []
        for fitted in self.method.fit(split.training, members, seed, device):
            users = [both_scores(fitted, own.rows, own.support) for own in split.held_out.values()]
            scores = np.concatenate(users, -1)
            by_checkpoint.append(scores.reshape(len(configs), -1, *scores.shape[1:]).mean(1))
        return np.stack(by_checkpoint, 1, dtype=np.float32)

    def _places(self, inner: int) -> tuple[np.ndarray, np.ndarray]:
        """Find the validating users' rows among a split's held-out rows, and among the search's."""
        protocol, cohort = self.protocol, self.protocol.cohort
        split = protocol.inner_split(self.search.fold, inner)
        rows = cohort.rows_of(split.validating)
        return (
            np.searchsorted(cohort.rows_of(split.held_out), rows),
            np.searchsorted(cohort.rows_of(protocol.training_users(self.search.fold)), rows),
        )

    def _finished(self, scores: np.ndarray, calibrator: Calibrator) -> np.ndarray:
        """Blend one model's scores, so that a trial is judged by the prediction that it makes."""
        if not np.isfinite(scores).all():
            return np.full(scores.shape[1:], np.nan)
        votes = calibrator.votes(scores)
        return calibrator.fit(votes).predict(votes, self.protocol.kind)


def _checkpoints(config: Mapping[str, Any]) -> tuple[int, ...]:
    steps = config.get("steps")
    return steps if isinstance(steps, tuple) else NO_CHECKPOINTS
