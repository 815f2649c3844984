"""A committee is several good configurations of one method, each with several seeds, averaged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.seeds import derive
from trainables.core.trials import Trial
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.rows import Rows, Support, TrainingSet

SHARED, ADAPTED = 0, 1  # a score comes in two rows: before and after adaptation to its user
FINAL = 2  # a trial's inner scores have a third: the prediction that its blend made of them


def both_scores(fitted: Fitted, rows: Rows, support: Support) -> np.ndarray:
    """Score one user's rows, as (members, 2, *kind.shape, rows)."""
    shared = fitted.score(rows)
    scores = np.stack([shared, shared], axis=1)
    if support.known is None:
        used = np.full(len(rows), len(support.label))
    else:
        used = fitted.support_used(support.known)
    for count in np.unique(used[used > 0]):
        places = np.flatnonzero(used == count)
        adapted = fitted.adapt(rows[places], support.first(count))
        if adapted is None:
            break
        scores[:, ADAPTED][..., places] = adapted
    return scores


def vote_weights(trials: Sequence[Trial]) -> list[float]:
    """Spreads are evened out, so that one which trains to large scores does not drown the rest."""
    return [(t.share or 0) / _spread(validation(t)[ADAPTED]) for t in trials]


def validation_scores(trials: Sequence[Trial]) -> np.ndarray:
    """Return, as (2, ..., rows), what these trials together said of users they had not seen."""
    return np.tensordot(vote_weights(trials), [validation(t)[:FINAL] for t in trials], 1)


def _spread(scores: np.ndarray) -> float:
    """Scores that never vary have no spread to even out."""
    return float(scores.std(axis=-1).mean()) or 1.0


def validation(trial: Trial) -> np.ndarray:
    assert trial.outcome.predictions is not None
    return trial.outcome.predictions


@dataclass(frozen=True)
class Committee:
    voters: list[Fitted]  # one for each configuration, with a member for each seed
    weights: list[float]

    def scores(self, rows: Rows, support: Support) -> np.ndarray:
        """Score one user's rows, as (2, ..., rows). A seed that diverged has no vote."""
        votes = [np.nanmean(both_scores(voter, rows, support), 0) for voter in self.voters]
        return np.tensordot(self.weights, votes, 1)

    def save(self) -> Arrays:
        arrays = {"weights": np.array(self.weights)}
        for k, voter in enumerate(self.voters):
            arrays |= with_prefix(f"state/{k}", voter.save())
        return arrays

    @classmethod
    def load(cls, method: Method, arrays: Arrays, kind: LabelKind) -> "Committee":
        weights = arrays["weights"].tolist()
        saved = [under_prefix(f"state/{k}", arrays) for k in range(len(weights))]
        return cls([method.load(voter, kind) for voter in saved], weights)


def fit_committee(
    method: Method,
    training: TrainingSet,
    trials: Sequence[Trial],
    models: int,
    device: str,
) -> Committee:
    """`models` are shared out among the trials, so a lone configuration is averaged as much."""
    seeds = -(-models // len(trials)) if method.seeded else 1
    voters, seed = [], training.seed
    for trial in trials:
        members = [Member(trial.config, derive(seed, trial.number, k)) for k in range(seeds)]
        *_, last = method.fit(training, members, derive(seed, trial.number), device)
        voters.append(last)
    return Committee(voters, vote_weights(trials))
