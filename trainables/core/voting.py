"""Choose voters for how they score together.

The single best of many trials is mostly the luckiest. So several vote (Caruana et al., "Ensemble
selection from libraries of models", 2004).
"""

from collections.abc import Callable, Sequence

import numpy as np

ROUNDS = 8

Score = Callable[[np.ndarray], float]  # of validation predictions. Higher is better


def greedy_shares(
    predictions: Sequence[np.ndarray], first: int, score: Score, most: int
) -> np.ndarray:
    """Give a vote to the `first`, and then each to whichever candidate makes the best average.

    At `most` that many candidates get any. The best of the averages on the way is kept, so by
    `score` it is never worse than the first alone.
    """
    votes, total = np.eye(len(predictions))[first], predictions[first].astype(float)
    best_score, best_shares = score(total), votes.copy()
    for given in range(2, max(ROUNDS, most) + 1):
        open_to = np.arange(len(votes)) if np.count_nonzero(votes) < most else votes.nonzero()[0]
        scores = [score((total + predictions[k]) / given) for k in open_to.tolist()]
        winner = int(open_to[np.argmax(scores)])
        votes[winner] += 1
        total += predictions[winner]
        if max(scores) > best_score + 1e-9:
            best_score, best_shares = max(scores), votes / given
    return best_shares


def method_shares(predictions: Sequence[np.ndarray], alone: Score, together: Score) -> list[float]:
    """Start from the method that scores best `alone`."""
    first = int(np.argmax([alone(own) for own in predictions]))
    return list(greedy_shares(predictions, first, together, len(predictions)).tolist())
