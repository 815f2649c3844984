"""Embed texts with a frozen encoder. Both kinds of study, and their models, come through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from trainables.encoders.networks import Encoder, is_joined
from trainables.encoders.tokens import join_texts, mean_of_tokens, runs

MEAN, MAX = 0, 1  # places along the axis of poolings
HALF = float(np.finfo(np.float16).max)


@dataclass(frozen=True)
class Wanted:
    """Layers count from 1."""

    pooled: tuple[int, ...]  # the layers that are pooled over each text's tokens
    with_max: bool = False  # whether by their maximum, as well as by their mean
    kept: int = 0  # a layer whose every token is kept, to go on from
    half: bool = False  # whether the results are in half precision


class States(NamedTuple):
    pooled: np.ndarray  # (texts, layers, poolings, width)
    tokens: np.ndarray  # (tokens, width), of the texts end to end. Empty if no layer is kept


@torch.no_grad()
def embed(encoder: Encoder, texts: Sequence[np.ndarray], wanted: Wanted, device: str) -> States:
    width, dtype = encoder.config["hidden_size"], np.float16 if wanted.half else np.float32
    lengths = np.array([len(text) for text in texts], int)
    pooled = np.empty((len(texts), len(wanted.pooled), 1 + wanted.with_max, width), dtype)
    tokens, starts = np.empty((lengths.sum() if wanted.kept else 0, width), dtype), lengths.cumsum()
    # Texts of similar length need little padding.
    order = np.arange(len(texts)) if is_joined(encoder.config) else lengths.argsort(kind="stable")

    def stored(states: torch.Tensor) -> np.ndarray:
        return (states.clamp(-HALF, HALF) if wanted.half else states).cpu().numpy()

    for run in runs(lengths[order].tolist()):
        own = order[run]
        joined = join_texts([texts[k] for k in own]).to(device)
        layers = range(max((*wanted.pooled, wanted.kept)) + 1)
        for layer, states in zip(layers, encoder.states(joined), strict=False):
            if layer and layer == wanted.kept:
                places = np.concatenate([np.arange(starts[k] - lengths[k], starts[k]) for k in own])
                tokens[places] = stored(states)
            if layer not in wanted.pooled:
                continue
            place = wanted.pooled.index(layer)
            pooled[own, place, MEAN] = stored(mean_of_tokens(states, joined, len(own)))
            if wanted.with_max:
                by_text = states.split(lengths[own].tolist())
                pooled[own, place, MAX] = stored(torch.stack([part.amax(0) for part in by_text]))
    return States(pooled, tokens)
