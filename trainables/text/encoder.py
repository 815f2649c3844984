"""XLM-R as a regressor over joined texts: a batch is one row of tokens, with no padding between."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import XLMRobertaConfig
from transformers.models.xlm_roberta import modeling_xlm_roberta as xlmr

from trainables.core.hardware import has_bf16

VOCABULARY = "embeddings.word_embeddings.weight"
PREDICTION_TOKENS = 512  # in one joined row; attention costs their square


@dataclass(frozen=True)
class Architecture:
    config: dict[str, Any]  # transformers' own
    pooling: str
    frozen: int
    mean: float  # of the training labels
    spread: float


def join_texts(texts: Sequence[np.ndarray], padding_id: int, multiple: int = 1) -> Tensor:
    """Return each token's id, position and text, as (3, tokens). Any filler is text -1."""
    lengths = [len(text) for text in texts]
    width = math.ceil(sum(lengths) / multiple) * multiple
    joined = np.full((3, width), [[padding_id], [padding_id], [-1]])
    joined[:, : sum(lengths)] = (
        np.concatenate(texts),
        np.concatenate([np.arange(n) for n in lengths]) + padding_id + 1,
        np.repeat(np.arange(len(texts)), lengths),
    )
    return torch.from_numpy(joined)


def runs(lengths: Sequence[int]) -> Iterator[slice]:
    """Yield runs of consecutive texts, each of which fills one row of tokens."""
    start, tokens = 0, 0
    for at, length in enumerate(lengths):
        if tokens and tokens + length > PREDICTION_TOKENS:
            yield slice(start, at)
            start, tokens = at, 0
        tokens += length
    if tokens:
        yield slice(start, len(lengths))


class Regressor(nn.Module):
    """After transformers' embeddings and layers come pooling, LayerNorm and one linear output."""

    def __init__(self, architecture: Architecture, weights: Mapping[str, Tensor]) -> None:
        """The `weights` are used with no copy. A head that they lack is drawn afresh."""
        super().__init__()
        self.architecture = architecture
        vocabulary = {"vocab_size": len(weights[VOCABULARY])}
        config = XLMRobertaConfig.from_dict(
            architecture.config | vocabulary, attn_implementation="sdpa"
        )
        self.padding_id: int = architecture.config["pad_token_id"]
        with torch.device("meta"):
            self.embeddings = xlmr.XLMRobertaEmbeddings(config)
            self.encoder = xlmr.XLMRobertaEncoder(config)
            self.pooler = (
                xlmr.XLMRobertaPooler(config) if architecture.pooling == "pooler" else None
            )
        for name, _ in list(self.embeddings.named_buffers()):
            setattr(self.embeddings, name, None)  # default positions and types: we pass our own
        self.head = nn.Sequential(
            nn.LayerNorm(config.hidden_size), nn.Linear(config.hidden_size, 1)
        )
        nn.init.normal_(self.head[1].weight, std=0.005)  # type: ignore[arg-type]
        state = self.state_dict()
        self.load_state_dict({name: weights.get(name, state[name]) for name in state}, assign=True)
        for module in self._frozen():
            module.requires_grad_(False)

    def _frozen(self) -> list[nn.Module]:
        count = self.architecture.frozen
        return [self.embeddings, *self.encoder.layer[:count]] if count else []

    def train(self, mode: bool = True) -> "Regressor":
        """Frozen layers have no dropout, so what they make of a text can be kept."""
        super().train(mode)
        for module in self._frozen():
            module.eval()
        return self

    def lower(self, joined: Tensor) -> Tensor:
        """Take the tokens through the embeddings and the frozen layers, to (tokens, width)."""
        ids, positions, _ = joined[:, None]
        states = self.embeddings(ids, torch.zeros_like(ids), positions)[0]
        return self._through(self.encoder.layer[: self.architecture.frozen], states, joined)

    def forward(self, joined: Tensor, texts: int, lower: Tensor | None = None) -> Tensor:
        """Predict each text, on the labels' scale. `lower` spares computing that again."""
        scores: Tensor = self.head(self.pooled(joined, texts, lower))[:, 0]
        return scores * self.architecture.spread + self.architecture.mean

    def pooled(self, joined: Tensor, texts: int, lower: Tensor | None = None) -> Tensor:
        """Return a vector for each text, as (texts, width)."""
        states = self.lower(joined) if lower is None else lower
        layers = self.encoder.layer[self.architecture.frozen :]
        member = torch.arange(texts, device=joined.device)[:, None] == joined[2]
        if self.pooler is not None:
            return self.pooler(
                self._through(layers, states, joined, member.int().argmax(1))[:, None]
            )
        states = self._through(layers, states, joined)
        return member.to(states.dtype) @ states / member.sum(1, keepdim=True).clamp(min=1)

    def _through(
        self, layers: nn.Module, states: Tensor, joined: Tensor, wanted: Tensor | None = None
    ) -> Tensor:
        """If only some tokens are `wanted`, the last layer's costly half sees only those."""
        same_text, device = (joined[2, :, None] == joined[2])[None, None], states.device.type
        bf16 = states.dtype == torch.float32 and has_bf16(device)
        out, stack = states[None], list[Any](layers.children())
        with torch.autocast(device, torch.bfloat16, bf16, cache_enabled=False):
            for layer in stack if wanted is None else stack[:-1]:
                out = layer(out, same_text)
            if wanted is not None:
                attended, _ = stack[-1].attention(out, same_text)
                out = stack[-1].feed_forward_chunk(attended.index_select(1, wanted))
        return out[0].to(states.dtype)
