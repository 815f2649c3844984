"""Train one voter of the final model on every training text, and predict the test set."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.seeds import derive
from trainables.core.trials import Trial
from trainables.text.backbone import Backbone
from trainables.text.feeder import Feeder
from trainables.text.inference import predict
from trainables.text.probe import fit_probe
from trainables.text.protocol import Protocol
from trainables.text.trainer import fine_tune


@dataclass(frozen=True)
class Refit:
    number: int  # among the voters
    test_predictions: np.ndarray
    trained_weights: Arrays

    def to_arrays(self) -> Arrays:
        weights = with_prefix(f"member/{self.number}", self.trained_weights)
        return {f"test/{self.number}": self.test_predictions} | weights

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Refit":
        ((number, predictions),) = under_prefix("test", arrays).items()
        return cls(int(number), predictions, under_prefix(f"member/{number}", arrays))


def refit(
    protocol: Protocol,
    backbone: Backbone,
    feeder: Feeder,
    chosen: Sequence[Trial],
    number: int,
    device: str,
) -> Refit:
    """Each chosen trial starts afresh from the pretrained weights. Any probe comes after them."""
    rows, whole = protocol.rows, protocol.whole()
    if number < len(chosen):
        config, seed = chosen[number].config, derive(protocol.seed, "refit", chosen[number].number)
        model, used = backbone.new_model(seed, device), whole.training_rows(rows, config)
        texts, labels, size = rows.text[used], rows.label[used], protocol.settings.batch_size
        next(
            fine_tune(
                model, feeder, texts, labels, config, batch_size=size, seed=seed, device=device
            )
        )
    else:
        model = backbone.new_model(0, device)
        fit_probe(model, feeder, rows.text[whole.originals], rows.label[whole.originals], device)
    predictions = predict(model, feeder, rows.text[protocol.test], device)
    if not np.isfinite(predictions).all():
        raise FloatingPointError(f"model {number + 1} diverged on all the training data")
    weights = {n: p.detach().cpu().numpy() for n, p in model.named_parameters() if p.requires_grad}
    return Refit(number, predictions, weights)
