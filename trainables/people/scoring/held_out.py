"""From the searches' refits to a prediction for each held-out row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trainables.core.task import SearchResult
from trainables.core.trials import Search, Trial
from trainables.people import selection
from trainables.people.blending.calibration import fit_blend
from trainables.people.blending.ensemble import Blend, UserScores
from trainables.people.committee import validation_scores
from trainables.people.folds import ITEM_FOLDS
from trainables.people.protocol import Protocol
from trainables.people.refit import Refit

Results = Mapping[Search, SearchResult[Refit]]


@dataclass(frozen=True)
class Recipe:
    """A recipe is what gets a score: one method or several, tuned or at trial 0."""

    protocol: Protocol
    results: Results
    methods: Sequence[str]
    tuned: bool = True
    _blends: dict[str, Blend] = field(default_factory=dict, init=False)

    def blend(self, fold: str) -> Blend:
        if fold not in self._blends:
            searches, users = self._searches(fold), self.protocol.training_users(fold)
            scores = np.stack([validation_scores(self._trials(search)) for search in searches])
            by_user = self._by_user(users, scores, searches[0].refits[0].training_gain)
            self._blends[fold] = fit_blend(self.protocol, users, by_user)
        return self._blends[fold]

    def predict(self, folds: Sequence[str], part: int = 0) -> np.ndarray:
        """Predict the rows of these folds' test users. Every other row of the cohort is NaN."""
        cohort, kind = self.protocol.cohort, self.protocol.kind
        predictions = np.full(len(cohort.label), np.nan)
        for fold in folds:
            searches, users = self._searches(fold), self.protocol.folds[fold]
            scores = np.stack([self._test_scores(search.refits[part]) for search in searches])
            by_user = self._by_user(users, scores, searches[0].refits[0].test_gain)
            own = [self.blend(fold).predict(user, kind) for user in by_user]
            predictions[cohort.rows_of(users)] = np.concatenate(own)
        return predictions

    def predict_new_items(self) -> np.ndarray:
        """Predict each own row by a model that saw neither its user nor its item."""
        protocol = self.protocol
        by_fold = [self.predict(protocol.outer_folds, 1 + k) for k in range(ITEM_FOLDS)]
        rows = protocol.cohort.rows_of(protocol.cohort.own)
        return np.asarray(np.stack(by_fold)[protocol.item_folds(), rows])

    def _searches(self, fold: str) -> list[SearchResult[Refit]]:
        return [self.results[Search(method, fold)] for method in self.methods]

    def _trials(self, search: SearchResult[Refit]) -> list[Trial]:
        if self.tuned:
            return selection.tuned(search.chosen, self.protocol.settings.top)
        return selection.untuned(search.chosen)

    def _test_scores(self, refit: Refit) -> np.ndarray:
        """Where the search chose trial 0 alone, the tuned model is the untuned one."""
        scores = refit.tuned if self.tuned or refit.untuned is None else refit.untuned
        assert scores is not None
        return scores

    def _by_user(
        self, users: np.ndarray, scores: np.ndarray, gains: np.ndarray | None
    ) -> list[UserScores]:
        """`scores` is (methods, 2, rows). Both it and `gains` hold the `users` end to end."""
        assert gains is not None
        cohort, by_user = self.protocol.cohort, []
        for user in users:
            label, support = cohort.label[cohort.rows(user)], cohort.support(user)
            own, scores = np.split(scores, [len(label)], axis=-1)
            gain, gains = np.split(gains, [len(label) * len(support)])
            gain = gain.reshape(len(label), len(support))
            by_user.append(UserScores(own, own[..., support], label[support], gain))
        return by_user
