"""A trial's inner score: each training user is scored by models that left that user out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from trainables.core.seeds import derive
from trainables.core.trials import Budget, Outcome
from trainables.people.blending.calibration import fit_blend
from trainables.people.blending.ensemble import Votes
from trainables.people.blending.personal import Supports
from trainables.people.committee import ADAPTED, both_scores
from trainables.people.method import Member, Method
from trainables.people.protocol import Protocol, Query
from trainables.people.selection import NO_CHECKPOINTS, at_best_checkpoint
from trainables.people.splits import Splitter, supports_of

Configs = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Validator:
    protocol: Protocol
    splitter: Splitter
    method: Method
    fold: str
    budget: Budget
    device: str

    def outcomes(self, configs: Configs) -> list[Outcome]:
        outcomes = []
        # Trial 0 may have checkpoints of its own, and then it trains by itself.
        for checkpoints, alike in groupby(configs, _checkpoints):
            for scores in self._inner_scores(list(alike)):
                curve = self.protocol.metric.sign * np.array([self._score(own) for own in scores])
                outcomes.append(at_best_checkpoint(checkpoints, curve, scores))
        return outcomes

    def _score(self, scores: np.ndarray) -> float:
        """Score one model. Its scores are blended first, unless they rank a user's rows as is."""
        protocol = self.protocol
        if not np.isfinite(scores).all():
            return np.nan
        if protocol.metric.per_user and not protocol.settings.rolling:
            return self._query.score(protocol.metric, scores[ADAPTED])
        given = protocol.cohort.given[protocol.cohort.rows_of(self._users)]
        votes = Votes.of_held_out(scores[None], given, self._supports)
        predictions = fit_blend(protocol, self._users, votes).predict(votes, protocol.kind)
        return self._query.score(protocol.metric, predictions)

    @cached_property
    def _users(self) -> np.ndarray:
        return self.protocol.training_users(self.fold)

    @cached_property
    def _query(self) -> Query:
        return self.protocol.query_of(self._users)

    @cached_property
    def _supports(self) -> Supports:
        scaler = self.splitter.personal_scaler(self.fold)
        return supports_of(self.protocol, self._users, scaler)

    def _inner_scores(self, configs: Configs) -> np.ndarray:
        """Return (configs, checkpoints, 2, *kind.shape, rows), averaged over seeds and repeats."""
        protocol, method, repeats = self.protocol, self.method, self.budget.repeats
        seeds, sizes = self.budget.seeds if method.seeded else 1, protocol.cohort.sizes(self._users)
        shape = len(configs), len(_checkpoints(configs[0])), 2, *protocol.kind.shape, sizes.sum()
        everyone = np.zeros(shape, np.float32)
        by_user = dict(zip(self._users, np.split(everyone, sizes.cumsum()[:-1], -1), strict=True))
        for inner in range(repeats * protocol.settings.inner_folds):
            split = self.splitter.inner(self.fold, inner, method.preprocessor)
            seed = derive(protocol.seed, self.fold, inner)
            members = [Member(config, derive(seed, k)) for config in configs for k in range(seeds)]
            fits = method.fit(split.training, members, seed, self.device)
            for checkpoint, fitted in enumerate(fits):
                for user, held in split.held_out.items():
                    scores = both_scores(fitted, held.rows, held.support)
                    by_config = scores.reshape(len(configs), seeds, *scores.shape[1:]).mean(1)
                    by_user[user][:, checkpoint] += by_config / repeats
        return everyone


def _checkpoints(config: Mapping[str, Any]) -> tuple[int, ...]:
    steps = config.get("steps")
    return steps if isinstance(steps, tuple) else NO_CHECKPOINTS
