"""A trial's inner score: each training user is scored by models that left that user out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from trainables.core.seeds import derive
from trainables.core.trials import Budget, Outcome
from trainables.people.committee import both_scores
from trainables.people.method import Member, Method
from trainables.people.protocol import Protocol
from trainables.people.selection import NO_CHECKPOINTS, at_best_checkpoint
from trainables.people.splits import Splitter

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
        outcomes, score = [], self.protocol.inner_score(self.fold)
        # Trial 0 may have checkpoints of its own, and then it trains by itself.
        for checkpoints, alike in groupby(configs, _checkpoints):
            for scores in self._inner_scores(list(alike)):
                final = np.array([self._finished(own) for own in scores])
                curve = np.array(
                    [score(own) if np.isfinite(own).all() else np.nan for own in final]
                )
                stages = np.concatenate([scores, final[:, None]], 1, dtype=np.float32)
                outcomes.append(at_best_checkpoint(checkpoints, curve, stages))
        return outcomes

    def _finished(self, scores: np.ndarray) -> np.ndarray:
        """Blend one model's scores, so that a trial is judged by the prediction that it makes."""
        if not np.isfinite(scores).all():
            return np.full(scores.shape[1:], np.nan)
        calibrator = self.splitter.calibrator(self.fold, self.method)
        votes = calibrator.votes(scores)
        return calibrator.fit(votes).predict(votes, self.protocol.kind)

    @cached_property
    def _users(self) -> np.ndarray:
        return self.protocol.training_users(self.fold)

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
