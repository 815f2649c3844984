"""Estimates of a text study's memory and work, for sharing GPUs and for the forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from trainables.core.hardware import cpu_flops
from trainables.core.space import Parameter
from trainables.core.task import Costs, WorkerNeeds
from trainables.core.trials import Search
from trainables.text.backbone import Backbone
from trainables.text.protocol import SEARCH, Protocol
from trainables.text.validation import PAUSES

CPU_EFFICIENCY = 0.7  # of the rate of a bare matrix product
GPU_FLOPS = 2e13  # assumed, for the forecast alone
SMALL_MODEL_BYTES = 20e6  # a smaller one cannot keep two cores busy


def worker_needs(backbone: Backbone, lengths: np.ndarray, batch_size: int) -> WorkerNeeds:
    """A trial holds four float32 copies of the weights, one in bf16, and a batch's activations."""
    config = backbone.architecture.config
    weights = sum(array.nbytes for array in backbone.weights.values())
    tokens = batch_size * np.quantile(lengths, 0.99)
    activations = tokens * config["num_hidden_layers"] * config["hidden_size"] * 60
    trial_bytes = int(4.5 * weights + activations)
    return WorkerNeeds(2**30, trial_bytes, 1, 1, whole_machine=weights >= SMALL_MODEL_BYTES)


def operations(
    protocol: Protocol,
    backbone: Backbone,
    lengths: np.ndarray,
    search: Search,
    parameters: Mapping[str, Parameter],
) -> Costs:
    """Count floating-point operations, at the middle of each range."""
    architecture, settings = backbone.architecture, protocol.settings
    config: dict[str, Any] = {
        name: np.mean(p.range) if p.range else p.value or 0 for name, p in parameters.items()
    }
    epochs = float(config["epochs"] or parameters["epochs"].choices[0])
    trained_layers = architecture.config["num_hidden_layers"] - architecture.frozen
    layer_and_text = 24 * architecture.config["hidden_size"] ** 2 * float(lengths.mean())

    def training(rows: np.ndarray, scored: np.ndarray) -> float:
        passes = 3 * epochs * len(rows) + PAUSES * len(scored)
        return float(layer_and_text * trained_layers * passes)

    trial = sum(training(*split) for split in protocol.validation_rows(search, config))
    if search != SEARCH:
        return Costs(trial, 0)
    everything = protocol.whole().training_rows(protocol.rows, config)
    layers_run_once = architecture.frozen + (trained_layers if settings.probe else 0)
    once = layer_and_text * layers_run_once * (len(everything) + len(protocol.test))
    return Costs(trial, once + settings.top * training(everything, protocol.test))


def operations_a_second(gpus: float) -> float:
    return gpus * GPU_FLOPS if gpus else CPU_EFFICIENCY * cpu_flops()
