"""Estimates of a text study's memory and work, for sharing GPUs and for the forecast."""

from collections.abc import Collection, Sequence

import numpy as np

from trainables.core.hardware import cpu_flops
from trainables.core.task import WorkerNeeds
from trainables.text.backbone import Backbone
from trainables.text.heads.head import MOST_ROWS
from trainables.text.methods import HEAD
from trainables.text.methods.networks import layer_operations
from trainables.text.protocol import Protocol

CPU_EFFICIENCY = 0.7  # of the rate of a bare matrix product
GPU_FLOPS = 2e13  # assumed, for the forecast alone
SMALL_MODEL_BYTES = 20e6  # a smaller one cannot keep two cores busy
HEADS_IN_A_PACK = 16


def worker_needs(
    protocol: Protocol, backbones: Sequence[Backbone], methods: Collection[str]
) -> WorkerNeeds:
    """A pack's trials run one after another, so it needs what its largest one does.

    A network holds four float32 copies of its weights, one in bf16, and a batch's activations.
    """
    sizes = [4 * sum(array.size for array in own.weights.values()) for own in backbones]
    held, trials = sum(sizes) / 2, []
    if HEAD in methods:
        held += sum(own.pooled_bytes() for own in backbones)
        trials.append(5.0 * min(len(protocol.rows.text), MOST_ROWS) ** 2)
    if set(methods) != {HEAD}:
        for own, size in zip(backbones, sizes, strict=True):
            tokens = protocol.settings.batch_size * np.quantile(own.tokens.lengths, 0.99)
            activations = tokens * own.config["num_hidden_layers"] * own.config["hidden_size"] * 60
            trials.append(4.5 * size + activations)
    pack = HEADS_IN_A_PACK if HEAD in methods else 1
    needed = int(2**30 + held + max(trials))
    return WorkerNeeds(needed, 1, pack, pack, whole_machine=sum(sizes) >= SMALL_MODEL_BYTES)


def embedding(backbones: Sequence[Backbone], has_heads: bool) -> float:
    """Count the operations that fill this machine's cache."""
    total = 0.0
    for own in backbones:
        if has_heads or own.wanted.kept:
            texts = own.tokens_to_embed() / own.tokens.lengths.mean()
            total += texts * layer_operations(own, trained=False)
    return total


def operations_a_second(gpus: float) -> float:
    return gpus * GPU_FLOPS if gpus else CPU_EFFICIENCY * cpu_flops()
