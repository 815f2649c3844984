"""Selection and the refit: several good configurations, each with several seeds, averaged.

The single best of many trials is mostly the luckiest: on a few dozen users it scores worse on new
ones than not tuning at all.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trainables.search.task import Trial, derive
from trainables.sentiment.method import Member, Method, State, Support
from trainables.sentiment.pool import Pool

SHARED, ADAPTED = 0, 1  # a score comes in two rows: before and after adaptation to its user


def both_scores(method: Method, state: State, x: Tensor, support: Support) -> np.ndarray:
    """(members, 2, rows)"""
    shared = method.score(state, x)
    adapted = method.adapt(state, x, support)
    return torch.stack([shared, shared if adapted is None else adapted], 1).cpu().numpy()


def vote_weights(trials: Sequence[Trial]) -> list[float]:
    """Equal votes: a configuration that trains to large log-odds must not drown the others."""
    return [1 / len(trials) / max(float(_validation(t)[ADAPTED].std()), 1e-9) for t in trials]


def validation_scores(trials: Sequence[Trial]) -> np.ndarray:
    """(2, rows): what a committee of these trials said of the users that it had not trained on."""
    return np.tensordot(vote_weights(trials), [_validation(trial) for trial in trials], 1)


def _validation(trial: Trial) -> np.ndarray:
    assert trial.outcome.predictions is not None
    return trial.outcome.predictions


@dataclass(frozen=True)
class Committee:
    method: Method
    states: list[State]  # one for each configuration, with a member for each seed
    weights: list[float]

    def scores(self, x: Tensor, support: Support) -> np.ndarray:
        """(2, rows). A seed that diverged has no vote."""
        votes = [np.nanmean(both_scores(self.method, s, x, support), 0) for s in self.states]
        return np.tensordot(self.weights, votes, 1)


def fit_committee(
    method: Method, pool: Pool, trials: Sequence[Trial], models: int, seed: int, device: str
) -> Committee:
    """`models` are shared out among the trials, so a lone configuration is averaged as much."""
    seeds = -(-models // len(trials)) if method.seeded else 1
    states = []
    for trial in trials:
        members = [Member(trial.config, derive(seed, trial.number, k)) for k in range(seeds)]
        *_, (_, state) = method.fit(pool, members, derive(seed, trial.number), device)
        states.append(state)
    return Committee(method, states, vote_weights(trials))
