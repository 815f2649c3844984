"""A table as the peers get it, with the same folds, supports and text embeddings as our study."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from trainables.labels.metrics import PEARSON

FOLDS, SUPPORT = 5, 10
PRIOR_ROWS = 3  # of no error, toward which a person's offset is shrunk
ROLES = ["person", "label", "order", "fold", "text"]

Fit = Callable[[np.ndarray], np.ndarray]  # from the rows to train on, to every row's prediction


@dataclass(frozen=True)
class Problem:
    table: pd.DataFrame  # with each person's rows together, in order
    embeddings: np.ndarray | None

    @cached_property
    def label(self) -> np.ndarray:
        return np.asarray(self.table["label"], float)

    @cached_property
    def person(self) -> np.ndarray:
        return np.asarray(pd.factorize(self.table["person"])[0])

    @cached_property
    def query(self) -> np.ndarray:
        return np.asarray(self.table.groupby("person").cumcount() >= SUPPORT)

    def features(self, components: int) -> pd.DataFrame:
        """Return the other columns, and so many principal `components` of the text."""
        features = self.table.drop(columns=ROLES, errors="ignore")
        features = features.astype(dict.fromkeys(features.select_dtypes("str"), "category"))
        if self.embeddings is None or not components:
            return features
        text = PCA(components, random_state=0).fit_transform(self.embeddings)
        return features.join(pd.DataFrame(text).add_prefix("text_"))

    def with_offsets(self, predictions: np.ndarray) -> np.ndarray:
        """Add each person's mean error on their support, as a careful user would."""
        errors = np.bincount(self.person, (self.label - predictions) * ~self.query)
        return np.asarray(predictions + errors[self.person] / (SUPPORT + PRIOR_ROWS))

    def r(self, predictions: np.ndarray, rows: np.ndarray) -> float:
        return PEARSON.overall(predictions[rows], self.label[rows], self.person[rows])

    def tuned(self, candidates: Sequence[Fit]) -> np.ndarray:
        """Predict each fold by whichever candidate has the best r on the other folds' people.

        A candidate may train on every support, but on no query row of the people in hand.
        """
        fold, predictions = self.table["fold"].to_numpy(), np.zeros(len(self.label))
        inner = np.zeros((len(candidates), FOLDS, len(self.label)))
        for k, first, second in _each_candidate_and_pair(len(candidates)):
            own = candidates[k](~(np.isin(fold, [first, second]) & self.query))
            inner[k, first, fold == second] = own[fold == second]
            inner[k, second, fold == first] = own[fold == first]
        for held in range(FOLDS):
            scores = [self.r(own, self.query & (fold != held)) for own in inner[:, held]]
            best = candidates[int(np.argmax(scores))]
            predictions[fold == held] = best(~((fold == held) & self.query))[fold == held]
        return predictions


def _each_candidate_and_pair(candidates: int) -> Iterator[tuple[int, int, int]]:
    for candidate in range(candidates):
        for first in range(FOLDS):
            yield from ((candidate, first, second) for second in range(first))
