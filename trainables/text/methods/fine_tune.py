"""`fine-tune`: train an encoder's upper layers, starting from the best head.

A trial is costly, so it is never trained twice: it leaves a few texts out, and may vote as it is.
Its configuration has the best head's values too.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from scipy.special import logit
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from trainables.core.seeds import derive
from trainables.core.space import Parameter
from trainables.core.task import Costs
from trainables.core.trials import Curve, Outcome, Search, Trial
from trainables.encoders.embedding import MEAN
from trainables.labels.kinds import Binary, Graded
from trainables.text.methods.base import Config, Refit, TextMethod, middles
from trainables.text.methods.head import HeadSearch
from trainables.text.methods.networks import architecture_for, layer_operations
from trainables.text.protocol import FINAL
from trainables.text.regressor import Architecture, Regressor
from trainables.text.splits import Split, hold_out
from trainables.text.stored_model import Voter
from trainables.text.trainer import Lesson, fine_tune

LEFT_OUT = 1000  # texts at most
MOST_VOTERS = 8
MOST_IMITATED = 20_000  # texts
ENCODERS = ("first", "second")  # the values of `tunes`
PENALTIES = np.logspace(1, 5, 9)  # chosen among by leaving out one text at a time
SUREST = 0.97  # probability that a network starts from
PASSES = {True: 2.7, False: 3.9}  # a step's cost in forward passes, with adapters and without


class FineTune(TextMethod):
    def split(self, search: Search) -> Split:
        return self._splits[search.fold]

    @cached_property
    def _splits(self) -> dict[str, Split]:
        """Leave out part of the heads' first fold, so that both are judged on the same texts."""
        protocol, scheme, splits = self.protocol, self.protocol.settings.validation, {}
        for fold in protocol.folds:
            splits[fold] = first = protocol.splits(fold, scheme, protocol.held_out)[0]
            if scheme != "languages":
                scored = protocol.first_groups(first.scored, LEFT_OUT)
                splits[fold] = hold_out(protocol.rows, protocol.whole(fold).originals, scored)
        return splits

    def validation_rows(self, search: Search) -> np.ndarray:
        return self.split(search).scored

    def _encoder(self, config: Config) -> int:
        return ENCODERS.index(config["tunes"])

    def _architecture(self, config: Config, search: Search) -> Architecture:
        backbone = self.backbones[self._encoder(config)]
        rows = self.protocol.whole(search.fold).originals
        return architecture_for(
            self.protocol, backbone, rows, "mean", config["rank"], standardised=True
        )

    def evaluate(
        self, search: Search, config: Config, earlier: list[Curve], device: str
    ) -> Outcome:
        protocol, split = self.protocol, self.split(search)
        backbone = self.backbones[self._encoder(config)]
        seed = derive(protocol.seed, search.fold, dict(config))
        rows = split.training_rows(protocol.rows, config)
        unlabelled = protocol.unlabelled[: round(config["pseudo"] * len(split.originals))]
        texts = np.concatenate([protocol.rows.text[rows], unlabelled])

        heads = HeadSearch(protocol, self.backbones)
        head = heads.fit(split, config, device)

        def taught(numbers: np.ndarray) -> np.ndarray:
            return self._as_targets(heads.scores_of(head, numbers, device))

        model = backbone.new_model(self._architecture(config, search), seed, device)
        sample = texts[:: -(-len(texts) // MOST_IMITATED)].copy()
        pooled = backbone.pooled(device)[:, -1, MEAN][torch.from_numpy(sample)]
        self._imitate(model, pooled.cpu().numpy(), taught(sample))

        target = np.hstack([protocol.target(rows), taught(unlabelled)])
        length = max(round(config["epochs"] * len(split.originals)), 1)
        lesson = Lesson(texts, target, protocol.kind, length, protocol.settings.batch_size, seed)
        next(fine_tune(model, backbone, lesson, config, device))
        scores = backbone.scores(model, protocol.rows.text[split.scored], device)
        return replace(self.judged(search, scores), kept=model.trained_weights())

    def _as_targets(self, scores: np.ndarray) -> np.ndarray:
        """A head's least squares may stray past a probability's 0 and 1."""
        if isinstance(self.protocol.kind, Graded):
            return scores
        clipped = scores.clip(1 - SUREST, SUREST)
        return clipped if len(clipped) == 1 else clipped / clipped.sum(0)

    def _imitate(self, model: Regressor, pooled: np.ndarray, taught: np.ndarray) -> None:
        """Start the output as the linear function that is nearest to the head's predictions.

        From a random output, the first steps would undo what the encoder knows.
        """
        architecture, scaler = model.architecture, StandardScaler()
        if isinstance(self.protocol.kind, Graded):
            scores = (taught - architecture.mean) / architecture.spread
        else:
            scores = logit(taught) if isinstance(self.protocol.kind, Binary) else np.log(taught)
        ridge = RidgeCV(PENALTIES).fit(scaler.fit_transform(pooled.astype(float)), scores.T)
        start = {
            "0.mean": scaler.mean_,
            "0.spread": scaler.scale_,
            "1.weight": np.atleast_2d(ridge.coef_),
            "1.bias": ridge.intercept_,
        }
        model.head.load_state_dict({name: torch.tensor(own) for name, own in start.items()})

    def most_voters(self) -> int:
        return MOST_VOTERS

    def refit(self, search: Search, chosen: Sequence[Trial], number: int, device: str) -> Refit:
        """Nothing is trained again."""
        config, weights = chosen[number].config, chosen[number].outcome.kept
        backbone, test = self.backbones[self._encoder(config)], self.protocol.folds[search.fold]
        model = backbone.trained_model(self._architecture(config, search), weights, device)
        scores = backbone.scores(model, self.protocol.rows.text[test], device)
        return Refit(number, scores, weights if search.fold == FINAL else {})

    def voter(self, search: Search, trial: Trial, share: float) -> Voter:
        return Voter(
            share=share,
            calibration=self.calibration(search, trial.outcome.predictions),
            encoder=self._encoder(trial.config),
            architecture=self._architecture(trial.config, search),
        )

    def costs(self, search: Search, parameters: Mapping[str, Parameter]) -> Costs:
        config, split, tunes = middles(parameters), self.split(search), parameters["tunes"]
        tuned = [self.backbones[ENCODERS.index(str(own))] for own in tunes.choices or [tunes.value]]
        forward = float(np.mean([layer_operations(own, trained=True) for own in tuned]))
        passes = PASSES[config["rank"] > 0] * config["epochs"] * len(split.originals)
        test = self.protocol.folds[search.fold]
        return Costs(forward * (passes + len(split.scored)), forward * 3 * len(test))
