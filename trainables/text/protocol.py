"""Which texts each search trains on and is scored on. The test set is in none of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from trainables.core.seeds import derive
from trainables.core.trials import Search
from trainables.labels.metric import Metric
from trainables.text.augmentation import Rows
from trainables.text.experiments import Experiment
from trainables.text.settings import Settings
from trainables.text.splits import Split, hold_out, split_after_augmenting, validation_splits

METHOD = "xlm-r"
SEARCH = Search(METHOD, "validation")


@dataclass(frozen=True)
class Protocol:
    rows: Rows
    training: np.ndarray  # original rows
    test: np.ndarray
    held_out: tuple[str, ...]  # languages, where validation is by them
    experiments: dict[str, Experiment]
    settings: Settings
    metric: Metric
    seed: int

    def searches(self) -> list[Search]:
        return [SEARCH, *map(experiment_search, self.experiments)]

    def whole(self) -> Split:
        """Return the split of the refit, which trains on every training text."""
        return hold_out(self.rows, self.training, self.test)

    def validation_rows(
        self, search: Search, config: Mapping[str, Any]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the rows to train on and the rows to score, for each split of a trial."""
        rows, whole, seed = self.rows, self.whole(), derive(self.seed, "validation")
        if search == SEARCH:
            plan = Experiment("", True, self.settings.validation, self.held_out)
        else:
            plan = self.experiments[search.method]
        if plan.leaky:
            pairs = [split_after_augmenting(rows, self._thinned(whole), config, seed)]
        else:
            splits = validation_splits(rows, whole.originals, plan.scheme, plan.held_out, seed)
            pairs = [(self._thinned(s).training_rows(rows, config), s.scored) for s in splits]
        most = self.settings.validation_rows
        return [(training, self._shuffled(scored)[:most]) for training, scored in pairs]

    def _thinned(self, split: Split) -> Split:
        count = max(2, round(self.settings.trial_share * len(split.originals)))
        return replace(split, originals=self._shuffled(split.originals)[:count])

    def _shuffled(self, rows: np.ndarray) -> np.ndarray:
        """Every trial gets the same order."""
        return rows[np.argsort(self.rows.order[rows])]


def experiment_search(name: str) -> Search:
    return Search(name, "experiment", required=False)
