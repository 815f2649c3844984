"""What methods are trained to predict: the label, or a graded stand-in that says more."""

import numpy as np

from trainables.labels.kinds import Binary, Classes, LabelKind
from trainables.people.data.corpus import Corpus
from trainables.people.rows import FEWEST_FOR_A_LEVEL, TargetScale
from trainables.people.settings import Settings


def own_target(corpus: Corpus, settings: Settings) -> np.ndarray:
    """Return the user's own word on each row, as the setting `target` wants it."""
    if settings.target == "rating" and not corpus.words:
        return corpus.rating
    return corpus.label.astype(float)


def training_target(
    values: np.ndarray, label: np.ndarray, user: np.ndarray, kind: LabelKind, by_user: bool
) -> tuple[np.ndarray, TargetScale]:
    """Put the training users' `values` on a network's scale, less each one's level if `by_user`.

    A binary target lies between 0 and 1, a graded one has a variance of 1, and a class is one-hot.
    """
    if isinstance(kind, Classes) or (isinstance(kind, Binary) and not by_user):
        return kind.encode(label), TargetScale()
    centred = less_user_means(values, user) if by_user else values - values.mean()
    spread = float(centred.std()) or 1.0
    if isinstance(kind, Binary):
        return kind.link(centred / spread), TargetScale()
    return centred / spread, TargetScale(float(label.mean()), spread, by_user)


def less_user_means(values: np.ndarray, user: np.ndarray) -> np.ndarray:
    """Users count from 0, and each one's rows are together along the last axis."""
    sizes, values = np.bincount(user), values.astype(float)
    means = np.add.reduceat(values, sizes.cumsum() - sizes, axis=-1) / sizes
    means[..., sizes < FEWEST_FOR_A_LEVEL] = values.mean(-1, keepdims=True)
    return np.asarray(values - means[..., user])
