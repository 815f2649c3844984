"""`head`: kernel ridge regression on frozen encoders. A trial takes seconds, on real folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from trainables.core.space import Parameter
from trainables.core.task import Costs
from trainables.core.trials import Curve, Outcome, Search, Trial, with_untuned
from trainables.text.calibration import Calibration
from trainables.text.heads.features import features, fit_mixtures
from trainables.text.heads.head import MOST_ROWS, Head, cross_validated
from trainables.text.methods.base import Config, Refit, TextMethod, middles
from trainables.text.protocol import EXPERIMENT, FINAL, within
from trainables.text.splits import Split
from trainables.text.stored_model import Voter

MOST_TEXTS = 10_000  # that a search sees, so that a trial's cost is bounded. A refit has them all
MOST_VOTERS = 2  # since each holds every training text's embedding
SOLVING = 4000  # operations' worth of time for each cell of the kernel matrix
OVERHEAD = 3e10  # and for proposing, scoring and recording a trial


@dataclass(frozen=True)
class HeadSearch(TextMethod):
    _known: dict[Search, tuple[list[Split], list[Split]]] = field(default_factory=dict)

    def splits(self, search: Search) -> tuple[list[Split], list[Split]]:
        """Return the folds, and any splits that leave a language out."""
        if search not in self._known:
            protocol, plan = self.protocol, self.protocol.plan(search)
            scheme, by_language = plan.scheme, []
            if search.fold != EXPERIMENT and scheme != "languages":
                scheme = "5-fold" if scheme == "holdout" else scheme  # the other four come free
                if protocol.settings.new_languages:
                    by_language = protocol.language_splits(search.fold)
            seen = self._seen(search).originals
            folds = [
                within(own, seen) for own in protocol.splits(search.fold, scheme, plan.held_out)
            ]
            self._known[search] = folds, [within(own, seen) for own in by_language]
        return self._known[search]

    def _seen(self, search: Search) -> Split:
        whole = self.protocol.whole(search.fold)
        return within(whole, self.protocol.first_groups(whole.originals, MOST_TEXTS))

    def validation_rows(self, search: Search) -> np.ndarray:
        return np.concatenate([split.scored for split in self.splits(search)[0]])

    def in_new_languages(self, search: Search) -> np.ndarray:
        """Return the rows whose scores follow those of `validation_rows`."""
        return np.concatenate([np.zeros(0, int), *(own.scored for own in self.splits(search)[1])])

    def score(self, search: Search, predictions: np.ndarray) -> float:
        rows, others = self.validation_rows(search), self.in_new_languages(search)
        score = self.protocol.score(predictions[..., : len(rows)], rows)
        if not len(others):
            return score
        share = self.protocol.settings.new_languages
        left_out = self.protocol.score(predictions[..., len(rows) :], others)
        return (1 - share) * score + share * left_out

    def evaluate(
        self, search: Search, config: Config, earlier: list[Curve], device: str
    ) -> Outcome:
        protocol = self.protocol
        if protocol.plan(search).leaky:
            trained, scored = protocol.leaky_rows(self._seen(search), config)
            scores = self._scores([(trained, scored)], search, config, device)
            calibration = Calibration.fit(protocol.kind, scores, protocol.rows.label[scored])
            score = protocol.score(calibration.predict(scores, protocol.kind), scored)
            return Outcome("complete", score, predictions=scores)
        return self.judged(search, self.validation_scores(search, config, device))

    def validation_scores(self, search: Search, config: Config, device: str) -> np.ndarray:
        folds, by_language = self.splits(search)
        rows = self.protocol.rows
        pairs = [(own.training_rows(rows, config), own.scored) for own in folds + by_language]
        return self._scores(pairs, search, config, device)

    def _scores(
        self,
        pairs: list[tuple[np.ndarray, np.ndarray]],
        search: Search,
        config: Config,
        device: str,
    ) -> np.ndarray:
        """Each pair is the rows to train on and the rows to score."""
        rows, pooled = self.protocol.rows, [own.pooled(device) for own in self.backbones]
        scored = np.concatenate([own for _, own in pairs])
        needed = np.unique(np.concatenate([scored, *(trained for trained, _ in pairs)]))
        optional = rows.is_translation[needed] & ~np.isin(needed, scored)
        needed = np.sort(needed[np.lexsort([rows.order[needed], optional])[:MOST_ROWS]])

        mixtures = fit_mixtures(pooled, rows.text[needed[~rows.is_translation[needed]]], config)
        x = features(mixtures, dict(enumerate(pooled)), rows.text[needed])
        used = np.array([np.isin(needed, trained) for trained, _ in pairs])
        scores = cross_validated(x, self.protocol.target(needed), used, config)
        parts = [
            own[:, needed.searchsorted(pair[1])] for own, pair in zip(scores, pairs, strict=True)
        ]
        return np.concatenate(parts, 1)

    def fit(self, split: Split, config: Config, device: str) -> Head:
        rows = split.training_rows(self.protocol.rows, config)
        pooled = [own.pooled(device) for own in self.backbones]
        return Head.fit(pooled, self.protocol.rows.text[rows], self.protocol.target(rows), config)

    def scores_of(self, head: Head, texts: np.ndarray, device: str) -> np.ndarray:
        return head.scores({k: self.backbones[k].pooled(device) for k in head.mixtures}, texts)

    def most_voters(self) -> int:
        return min(self.protocol.settings.top, MOST_VOTERS)

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        voting = super().select(search, complete, with_predictions)
        return with_untuned(voting, complete, with_predictions)

    def refit(self, search: Search, chosen: Sequence[Trial], number: int, device: str) -> Refit:
        whole = self.protocol.whole(search.fold)
        head = self.fit(whole, chosen[number].config, device)
        scores = self.scores_of(head, self.protocol.rows.text[whole.scored], device)
        is_exported = search.fold == FINAL and chosen[number].share
        return Refit(number, scores, head.save() if is_exported else {})

    def voter(self, search: Search, trial: Trial, share: float) -> Voter:
        calibration = self.calibration(search, trial.outcome.predictions)
        return Voter(share=share, calibration=calibration, head=trial.config)

    def costs(self, search: Search, parameters: Mapping[str, Parameter]) -> Costs:
        rows = len(self._seen(search).training_rows(self.protocol.rows, middles(parameters)))
        width = sum(own.config["hidden_size"] for own in self.backbones)
        trial = min(rows, MOST_ROWS) ** 2 * (width + SOLVING) + OVERHEAD
        return Costs(trial, 2 * (self.most_voters() + 1) * trial)
