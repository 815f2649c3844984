"""The rules that choose among trials and methods. All of them look at inner predictions alone.

On a few dozen users, the single best trial scores worse on new ones than not tuning at all. So
several vote: see core/voting.py.
"""

from collections.abc import Callable, Sequence

import numpy as np

from trainables.core.trials import Outcome, Trial, best_trials, with_shares, with_untuned
from trainables.core.voting import Score, greedy_shares
from trainables.people.committee import FINAL, validation

NO_CHECKPOINTS = (0,)  # of a method that has no `steps`
CANDIDATES = 32  # of a search's best trials


def at_best_checkpoint(
    checkpoints: Sequence[int], curve: np.ndarray, predictions: np.ndarray
) -> Outcome:
    """A trial stands for the best point of its curve, unless it diverged anywhere on it."""
    finite = np.isfinite(predictions).reshape(len(checkpoints), -1).all(axis=1)
    points = {step: float(curve[k]) for k, step in enumerate(checkpoints) if finite[k]}
    if not finite.all():
        reason = f"diverged: scores were not finite at step {checkpoints[finite.argmin()]}"
        return Outcome("failed", curve=points, reason=reason)
    best = int(curve.argmax())
    outcome = Outcome("complete", float(curve[best]), points, predictions=predictions[best])
    if checkpoints != NO_CHECKPOINTS:
        outcome.chosen = {"steps": checkpoints[best]}
    return outcome


def to_refit(
    complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial], score: Score, top: int
) -> list[Trial]:
    """Choose a committee of up to `top` trials, best first, and then trial 0 if it is left out."""
    candidates = list(map(with_predictions, best_trials(complete, max(CANDIDATES, top))))
    shares = greedy_shares([validation(trial)[FINAL] for trial in candidates], 0, score, top)
    return with_untuned(with_shares(candidates, shares), complete, with_predictions)
