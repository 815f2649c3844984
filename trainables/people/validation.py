"""A trial's inner score: each training user is scored by models that left that user out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from trainables.core.seeds import derive
from trainables.core.trials import Budget, Outcome
from trainables.people.committee import ADAPTED, both_scores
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
        protocol, outcomes = self.protocol, []
        # Trial 0 may have checkpoints of its own, and then it trains by itself.
        for checkpoints, alike in groupby(configs, _checkpoints):
            by_user = self._inner_scores(list(alike))
            user_curves = [
                protocol.score_user(user, scores[..., ADAPTED, :])
                for user, scores in by_user.items()
                if protocol.can_score(user)
            ]
            curves = protocol.metric.sign * np.mean(user_curves, axis=0)  # (checkpoints, configs)
            everyone = np.concatenate(list(by_user.values()), axis=-1)
            for k in range(curves.shape[1]):
                outcomes.append(at_best_checkpoint(checkpoints, curves[:, k], everyone[:, k]))
        return outcomes

    def _inner_scores(self, configs: Configs) -> dict[int, np.ndarray]:
        """Return (checkpoints, configs, 2, rows) for each user, averaged over seeds and repeats."""
        protocol, method, repeats = self.protocol, self.method, self.budget.repeats
        users, seeds = protocol.training_users(self.fold), self.budget.seeds if method.seeded else 1
        shape = len(_checkpoints(configs[0])), len(configs), 2
        by_user = {
            user: np.zeros((*shape, size), np.float32)
            for user, size in zip(users, protocol.cohort.sizes(users), strict=True)
        }
        for inner in range(repeats * protocol.settings.inner_folds):
            split = self.splitter.inner(self.fold, inner, method.preprocessor)
            seed = derive(protocol.seed, self.fold, inner)
            members = [Member(config, derive(seed, k)) for config in configs for k in range(seeds)]
            fits = method.fit(split.training, members, seed, self.device)
            for checkpoint, fitted in enumerate(fits):
                for user, held in split.held_out.items():
                    scores = both_scores(fitted, held.rows, held.support)
                    by_config = scores.reshape(len(configs), seeds, 2, -1).mean(1)
                    by_user[user][checkpoint] += by_config / repeats
        return by_user


def _checkpoints(config: Mapping[str, Any]) -> tuple[int, ...]:
    steps = config.get("steps")
    return steps if isinstance(steps, tuple) else NO_CHECKPOINTS
