"""The rules that choose among trials. All of them look at inner scores alone.

The single best of many trials is mostly the luckiest: on a few dozen users it scores worse on new
ones than not tuning at all. So the best few are refitted, and vote as a committee.
"""

from collections.abc import Sequence

import numpy as np

from trainables.core.trials import Outcome, Trial, best_trials

NO_CHECKPOINTS = (0,)  # of a method that has no `steps`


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


def to_refit(complete: Sequence[Trial], top: int) -> list[Trial]:
    """Choose the `top` trials, and then trial 0 if it is not among them."""
    best = best_trials(complete, top)
    return best if untuned(best) else best + untuned(complete)


def tuned(chosen: Sequence[Trial], top: int) -> list[Trial]:
    """Return the trials, of those that were refitted, whose committee is the method's result."""
    return list(chosen[:top])


def untuned(trials: Sequence[Trial]) -> list[Trial]:
    """Return trial 0, whose score shows what the search added, or nothing if it failed."""
    return [trial for trial in trials if trial.number == 0]
