"""Texts as vectors: the mean of a frozen encoder's token states, cached by content and encoder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
import torch
from rich.console import Console
from rich.progress import track

from trainables.core.files import cache_folder, replacing
from trainables.core.hardware import best_device, has_bf16
from trainables.core.pretrained import encoder_identity, load_encoder

FORMAT = 1
LONGEST = 128  # tokens
BATCH_TOKENS = 512


def cached_embeddings(texts: Sequence[str], encoder: str, layer: int | None) -> np.ndarray:
    key = json.dumps([FORMAT, encoder_identity(encoder), layer, list(texts)])
    path = cache_folder() / "embeddings" / f"{hashlib.sha256(key.encode()).hexdigest()}.npy"
    with suppress(FileNotFoundError, ValueError, EOFError):  # not there, or torn
        return np.asarray(np.load(path))
    vectors = Embedder(encoder, layer)(texts)
    with replacing(path) as partial:
        np.save(partial, vectors)
    return vectors


class Embedder:
    """`layer` counts from 1, and None is the last. Layers above it are never loaded."""

    def __init__(self, encoder: str, layer: int | None) -> None:
        self._device = best_device()
        dtype = torch.bfloat16 if has_bf16(self._device) else torch.float32
        self._tokenizer, self._model = load_encoder(encoder, layer, dtype)
        self._model.to(self._device).eval()

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        distinct = {text: k for k, text in enumerate(dict.fromkeys(texts))}
        tokens = self._tokenizer(list(distinct), truncation=True, max_length=LONGEST)["input_ids"]
        vectors = np.empty((len(tokens), self._model.config.hidden_size), np.float32)
        console = Console(stderr=True)
        batches = list(_similar_lengths(tokens))
        quiet = not console.is_terminal
        for rows in track(
            batches, "Embedding text", console=console, transient=True, disable=quiet
        ):
            batch = self._tokenizer.pad(
                {"input_ids": [tokens[k] for k in rows]}, return_tensors="pt"
            )
            states = self._model(**batch.to(self._device)).last_hidden_state.float()
            mask = batch["attention_mask"][..., None]
            vectors[rows] = ((states * mask).sum(1) / mask.sum(1)).cpu().numpy()
        return vectors[[distinct[text] for text in texts]]


def _similar_lengths(tokens: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Yield batches that need almost no padding."""
    order = sorted(range(len(tokens)), key=lambda k: -len(tokens[k]))
    start = 0
    while start < len(order):
        size = BATCH_TOKENS // len(tokens[order[start]])
        yield order[start : start + size]
        start += size
