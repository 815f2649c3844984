"""A table's texts as vectors: the mean of one layer of a frozen encoder."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track

from trainables.core.hardware import best_device
from trainables.encoders.cache import cached, chunks
from trainables.encoders.checkpoint import Checkpoint, load_checkpoint
from trainables.encoders.embedding import MEAN, States, Wanted, embed
from trainables.encoders.networks import Encoder, new_encoder, on_device
from trainables.encoders.pretrained import encoder_identity
from trainables.encoders.tokens import tokenize

LONGEST = 128  # tokens


class Embedder:
    """`layer` counts from 1, and None is the last. Layers above it are never loaded.

    A study caches what it embeds, and then need not load the encoder again. A model does not.
    """

    def __init__(self, encoder: str, layer: int | None, cache: bool = False) -> None:
        self._name, self._layer, self._cache = encoder, layer, cache

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        number, names = pd.factorize(np.array(texts, object))
        distinct, console = list(names), Console(stderr=True)

        def embedded(chunk: slice) -> States:
            checkpoint, encoder = self._loaded
            tokens = tokenize(checkpoint.tokenizer, distinct[chunk])
            return embed(encoder, tokens, Wanted((encoder.depth,)), best_device())

        every = chunks(len(distinct))
        key = [encoder_identity(self._name), self._layer, LONGEST]
        parts = track(
            cached(key, distinct, embedded) if self._cache else map(embedded, every),
            "Embedding text",
            len(every),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        return np.concatenate([part.pooled[:, 0, MEAN] for part in parts])[number]

    @cached_property
    def _loaded(self) -> tuple[Checkpoint, Encoder]:
        checkpoint = load_checkpoint(self._name, self._layer, LONGEST)
        weights = on_device(checkpoint.weights, best_device())
        return checkpoint, new_encoder(checkpoint.config, weights)
