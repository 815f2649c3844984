"""`xlm-r`: the paper's fine-tuning, of any encoder, from a random output.

The best trials start afresh on all the training texts, and have equal votes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from trainables.core.seeds import derive
from trainables.core.space import Parameter
from trainables.core.task import Costs
from trainables.core.trials import Curve, Outcome, Search, Trial, best_trials
from trainables.text.calibration import Calibration
from trainables.text.methods.base import DIVERGED, Config, Refit, TextMethod, diverged, middles
from trainables.text.methods.networks import architecture_for, layer_operations
from trainables.text.protocol import FINAL
from trainables.text.pruning import MedianPruner
from trainables.text.regressor import Architecture, Regressor
from trainables.text.splits import Split
from trainables.text.stored_model import Voter
from trainables.text.trainer import Lesson, fine_tune

PAUSES = 2  # validations in a trial's first split; later splits have one


class WholeFineTune(TextMethod):
    def pairs(self, search: Search, config: Config) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the rows to train on and the rows to score, for each split of a trial."""
        protocol, plan = self.protocol, self.protocol.plan(search)
        if plan.leaky:
            pairs = [protocol.leaky_rows(self._thinned(protocol.whole(search.fold)), config)]
        else:
            splits = protocol.splits(search.fold, plan.scheme, plan.held_out)
            pairs = [
                (self._thinned(s).training_rows(protocol.rows, config), s.scored) for s in splits
            ]
        most = protocol.settings.validation_rows
        return [(training, self._shuffled(scored)[:most]) for training, scored in pairs]

    def _thinned(self, split: Split) -> Split:
        count = max(2, round(self.protocol.settings.trial_share * len(split.originals)))
        return replace(split, originals=self._shuffled(split.originals)[:count])

    def _shuffled(self, rows: np.ndarray) -> np.ndarray:
        """Every trial gets the same order."""
        return rows[np.argsort(self.protocol.rows.order[rows])]

    def validation_rows(self, search: Search) -> np.ndarray:
        return np.concatenate(self.validation_sets(search))

    def validation_sets(self, search: Search) -> list[np.ndarray]:
        return [scored for _, scored in self.pairs(search, {})]

    def _architecture(self, search: Search) -> Architecture:
        protocol, rows = self.protocol, self.protocol.whole(search.fold).originals
        return architecture_for(protocol, self.backbones[0], rows, protocol.settings.pooling)

    def _trained(
        self, search: Search, rows: np.ndarray, config: Config, seed: int, device: str, pauses: int
    ) -> Iterator[Regressor]:
        protocol, backbone = self.protocol, self.backbones[0]
        texts, length = protocol.rows.text[rows], config["epochs"] * len(rows)
        lesson = Lesson(
            texts, protocol.target(rows), protocol.kind, length, protocol.settings.batch_size, seed
        )
        model = backbone.new_model(self._architecture(search), seed, device)
        return (model for _ in fine_tune(model, backbone, lesson, config, device, pauses))

    def evaluate(
        self, search: Search, config: Config, earlier: list[Curve], device: str
    ) -> Outcome:
        """The curve is the mean score of the splits so far, by the percentage of the trial done."""
        protocol, pairs, pruner = self.protocol, self.pairs(search, config), MedianPruner(earlier)
        curve: Curve = {}
        by_split, scores = np.zeros(len(pairs)), [np.zeros(0)] * len(pairs)
        for k, (training, scored) in enumerate(pairs):
            seed, pauses = derive(protocol.seed, "split", k), PAUSES if k == 0 else 1
            models = self._trained(search, training, config, seed, device, pauses)
            for pause, model in enumerate(models, 1):
                percent = round(100 * (k + pause / pauses) / len(pairs))
                scores[k] = self.backbones[0].scores(model, protocol.rows.text[scored], device)
                if diverged(scores[k]):
                    return Outcome("failed", curve=curve, reason=f"{DIVERGED} at {percent}%")
                by_split[k] = protocol.score(self.predictions(search, scores[k]), scored)
                curve[percent] = float(by_split[: k + 1].mean())
                if percent < 100 and pruner.should_prune(percent, curve[percent]):
                    return Outcome("pruned", curve[percent], curve)
        return Outcome("complete", curve[100], curve, predictions=np.concatenate(scores, 1))

    def calibration(self, search: Search, scores: np.ndarray | None) -> Calibration:
        """A trial's validation scores are another model's than its refit's."""
        return Calibration()

    def most_voters(self) -> int:
        return self.protocol.settings.top

    def select(
        self, search: Search, complete: Sequence[Trial], with_predictions: Callable[[Trial], Trial]
    ) -> list[Trial]:
        return list(map(with_predictions, best_trials(complete, self.most_voters())))

    def refit(self, search: Search, chosen: Sequence[Trial], number: int, device: str) -> Refit:
        protocol, trial, whole = self.protocol, chosen[number], self.protocol.whole(search.fold)
        rows = whole.training_rows(protocol.rows, trial.config)
        seed = derive(protocol.seed, "refit", trial.number)
        model = next(self._trained(search, rows, trial.config, seed, device, 1))
        scores = self.backbones[0].scores(model, protocol.rows.text[whole.scored], device)
        if not np.isfinite(scores).all():
            raise FloatingPointError(f"model {number + 1} diverged on all the training data")
        return Refit(number, scores, model.trained_weights() if search.fold == FINAL else {})

    def voter(self, search: Search, trial: Trial, share: float) -> Voter:
        return Voter(share=share, architecture=self._architecture(search))

    def costs(self, search: Search, parameters: Mapping[str, Parameter]) -> Costs:
        config, whole = middles(parameters), self.protocol.whole(search.fold)
        forward = layer_operations(self.backbones[0], trained=True)

        def training(rows: np.ndarray, scored: np.ndarray) -> float:
            return float(forward * (3 * config["epochs"] * len(rows) + PAUSES * len(scored)))

        everything = whole.training_rows(self.protocol.rows, config)
        trial = sum(training(*pair) for pair in self.pairs(search, config))
        return Costs(trial, self.most_voters() * training(everything, whole.scored))
