"""A trial's validation score, and the curve on the way to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trainables.core.seeds import derive
from trainables.core.trials import Curve, Outcome, Search
from trainables.text.backbone import Backbone
from trainables.text.feeder import Feeder
from trainables.text.inference import predict
from trainables.text.protocol import Protocol
from trainables.text.pruning import MedianPruner
from trainables.text.trainer import fine_tune

PAUSES = 2  # validations in a trial's first split; later splits have one


def validate(
    protocol: Protocol,
    backbone: Backbone,
    feeder: Feeder,
    search: Search,
    config: Mapping[str, Any],
    pruner: MedianPruner,
    device: str,
) -> Outcome:
    """The curve is the mean score of the splits so far, by the percentage of the trial done."""
    rows, metric, splits = protocol.rows, protocol.metric, protocol.validation_rows(search, config)
    curve: Curve = {}
    scores, predictions = np.zeros(len(splits)), [np.zeros(0)] * len(splits)
    for k, (training, scored) in enumerate(splits):
        seed, pauses = derive(protocol.seed, "split", k), PAUSES if k == 0 else 1
        model = backbone.new_model(seed, device)
        for pause in fine_tune(
            model,
            feeder,
            rows.text[training],
            rows.label[training],
            config,
            batch_size=protocol.settings.batch_size,
            seed=seed,
            device=device,
            pauses=pauses,
        ):
            percent = round(100 * (k + pause / pauses) / len(splits))
            predictions[k] = predict(model, feeder, rows.text[scored], device)
            if not np.ptp(predictions[k]) > 0:
                reason = f"diverged: predictions were constant or not finite at {percent}%"
                return Outcome("failed", curve=curve, reason=reason)
            scores[k] = metric.sign * metric.score(predictions[k], rows.label[scored])
            curve[percent] = float(scores[: k + 1].mean())
            if percent < 100 and pruner.should_prune(percent, curve[percent]):
                return Outcome("pruned", curve[percent], curve)
    return Outcome("complete", curve[100], curve, predictions=np.concatenate(predictions))
