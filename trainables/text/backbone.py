"""One pretrained encoder with a study's texts, and what its frozen layers make of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.encoders.cache import CHUNK, cached, is_cached
from trainables.encoders.checkpoint import VOCABULARY, Checkpoint, Config
from trainables.encoders.embedding import States, Wanted, embed
from trainables.encoders.networks import is_joined, new_encoder, on_device
from trainables.encoders.tokens import TokenisedTexts, join_texts, tokenize
from trainables.text.regressor import Architecture, Regressor

GRAPH_TOKENS = 64  # a GPU's rows of tokens are a multiple of this, with a graph for each length
POOLED_LAYERS = 6  # at most, for heads to choose among
LOWEST_POOLED = 0.42  # as a share of the depth


@dataclass
class Backbone:
    """A worker embeds the texts when it first needs them, unless its machine has them cached."""

    identity: str
    config: Config
    weights: Arrays  # with the embeddings of the texts' tokens alone
    texts: Sequence[str]
    tokens: TokenisedTexts
    frozen: int
    wanted: Wanted
    _held: dict[tuple[str, str], Any] = field(default_factory=dict)  # by what, and on which device

    @classmethod
    def of(
        cls, identity: str, checkpoint: Checkpoint, texts: Sequence[str], frozen: int, tuned: bool
    ) -> "Backbone":
        """If it is to be fine-`tuned`, the frozen layers' output is kept for every token."""
        tokens = TokenisedTexts.of(tokenize(checkpoint.tokenizer, texts), checkpoint.padding_id)
        config, weights = checkpoint.config, checkpoint.weights
        weights = weights | {VOCABULARY: weights[VOCABULARY][tokens.vocabulary]}
        depth = config["num_hidden_layers"]
        layers = np.linspace(LOWEST_POOLED * depth, depth, POOLED_LAYERS).round().clip(1)
        kept = frozen if tuned and is_joined(config) else 0
        wanted = Wanted(tuple(np.unique(layers).astype(int).tolist()), True, kept, half=True)
        return cls(identity, config, weights, texts, tokens, frozen, wanted)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": {}}

    def new_model(self, architecture: Architecture, seed: int, device: str) -> Regressor:
        """Return it ready to train."""
        # This seeds the head, and transformers' dropout, which takes no generator.
        torch.manual_seed(seed)
        model = Regressor(architecture, self._tensors(device)).to(device)
        model.thaw(self.weights)
        return model

    def trained_model(self, architecture: Architecture, trained: Arrays, device: str) -> Regressor:
        return Regressor.trained(architecture, self._tensors(device), trained, device)

    def pooled(self, device: str) -> Tensor:
        """Return (texts, layers, poolings, width), in half precision."""
        if ("pooled", device) not in self._held:
            whole = np.concatenate([chunk.pooled for chunk in self._states(device)])
            self._held["pooled", device] = torch.from_numpy(whole).to(device)
        pooled: Tensor = self._held["pooled", device]
        return pooled

    def inputs(self, numbers: np.ndarray, device: str) -> dict[str, Tensor]:
        """Return the keyword arguments of `Regressor.forward`, on the CPU."""
        multiple = GRAPH_TOKENS if device == "cuda" and is_joined(self.config) else 1
        joined = join_texts([self.tokens[number] for number in numbers], multiple)
        if not self.wanted.kept:
            return {"joined": joined}
        chunks, starts, parts = self._states(device), self.tokens.starts, []
        for number in numbers:
            first = starts[number - number % CHUNK]
            own = slice(starts[number] - first, starts[number + 1] - first)
            parts.append(chunks[number // CHUNK].tokens[own])
        lower = np.concatenate(parts)
        lower = np.pad(lower, ((0, joined.shape[1] - len(lower)), (0, 0)))
        return {"joined": joined, "lower": torch.from_numpy(lower)}

    def scores(self, model: Regressor, numbers: np.ndarray, device: str) -> np.ndarray:
        lengths = self.tokens.lengths[numbers].tolist()
        return model.scores(lengths, lambda run: self.inputs(numbers[run], device), device)

    def pooled_bytes(self) -> int:
        return int(4 * len(self.texts) * len(self.wanted.pooled) * self.config["hidden_size"])

    def cache_bytes(self) -> int:
        tokens = len(self.tokens.ids) if self.wanted.kept else 0
        return int(self.pooled_bytes() + 2 * tokens * self.config["hidden_size"])

    def tokens_to_embed(self) -> int:
        """Count the tokens of the texts that this machine's cache lacks."""
        return int(self.tokens.lengths[~is_cached(self._key(), self.texts)].sum())

    def _key(self) -> list[object]:
        return [self.identity, int(self.tokens.lengths.max()), vars(self.wanted)]

    def _tensors(self, device: str) -> dict[str, Tensor]:
        if ("weights", device) not in self._held:
            self._held["weights", device] = on_device(self.weights, device)
        return dict(self._held["weights", device])

    def _states(self, device: str) -> list[States]:
        if ("states", device) not in self._held:
            encoder = cache(lambda: new_encoder(self.config, self._tensors(device)))

            def embedded(chunk: slice) -> States:
                texts = [self.tokens[number] for number in range(len(self.texts))[chunk]]
                return embed(encoder(), texts, self.wanted, device)

            self._held["states", device] = list(cached(self._key(), self.texts, embedded))
        states: list[States] = self._held["states", device]
        return states
