"""What methods are trained to predict: the label, or a graded stand-in that says more."""

import numpy as np

from trainables.labels.kinds import LabelKind
from trainables.people.data.corpus import Corpus
from trainables.people.settings import Settings


def own_target(corpus: Corpus, settings: Settings) -> np.ndarray:
    """Return the user's own word on each row, as the setting `target` wants it."""
    return corpus.rating if settings.target == "rating" else corpus.label.astype(float)


def graded_target(values: np.ndarray, user: np.ndarray, kind: LabelKind) -> np.ndarray:
    """Take away each user's level, and put what is left on the scale of a prediction."""
    values = less_user_means(values, user)
    return kind.link(values / max(values.std(), 1e-9))


def less_user_means(values: np.ndarray, user: np.ndarray) -> np.ndarray:
    """Users count from 0, and each one's rows are together along the first axis."""
    sizes = np.bincount(user)
    means = (np.add.reduceat(values.astype(float), sizes.cumsum() - sizes).T / sizes).T
    return np.asarray(values - means[user])
