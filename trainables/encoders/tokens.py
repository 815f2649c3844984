"""Texts as token ids, and batches of them joined into one row with no padding between."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor

ROW_TOKENS = 512  # in one joined row, when nothing is trained; attention costs their square


def tokenize(tokenizer: Any, texts: Sequence[str]) -> list[np.ndarray]:
    """An empty text gets one token, even from a tokenizer that adds none of its own."""
    texts = [unicodedata.normalize("NFC", text) for text in texts]  # RoBERTa's would not
    if isinstance(tokenizer, Tokenizer):
        ids = [text.ids for text in tokenizer.encode_batch_fast(texts)]
    else:
        ids = [tokenizer.encode(text, truncation=True) for text in texts]
    return [np.array(own or [0], np.int32) for own in ids]


def join_texts(texts: Sequence[np.ndarray], multiple: int = 1) -> Tensor:
    """Return each token's id, position and text, as (3, tokens). Any filler is text -1."""
    lengths = [len(text) for text in texts]
    width = math.ceil(sum(lengths) / multiple) * multiple
    joined = np.full((3, width), [[0], [0], [-1]])
    joined[:, : sum(lengths)] = (
        np.concatenate(texts),
        np.concatenate([np.arange(n) for n in lengths]),
        np.repeat(np.arange(len(texts)), lengths),
    )
    return torch.from_numpy(joined)


def runs(lengths: Sequence[int]) -> Iterator[slice]:
    """Yield runs of consecutive texts, each of which fills one row of tokens."""
    start, tokens = 0, 0
    for at, length in enumerate(lengths):
        if tokens and tokens + length > ROW_TOKENS:
            yield slice(start, at)
            start, tokens = at, 0
        tokens += length
    if tokens:
        yield slice(start, len(lengths))


def mean_of_tokens(states: Tensor, joined: Tensor, texts: int) -> Tensor:
    """Take (tokens, width) to (texts, width)."""
    member = torch.arange(texts, device=joined.device)[:, None] == joined[2]
    return member.to(states.dtype) @ states / member.sum(1, keepdim=True).clamp(min=1)


@dataclass(frozen=True)
class TokenisedTexts:
    """The vocabulary is cut to the tokens that occur, so that a worker receives less.

    Embeddings have no weight decay, so Adam would never move the other rows: this is exact.
    """

    vocabulary: np.ndarray  # the rows of the whole vocabulary that are kept
    ids: np.ndarray  # all texts end to end, as rows of the cut vocabulary
    starts: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[np.ndarray], padding_id: int) -> "TokenisedTexts":
        ids = np.concatenate(texts)
        # The first ids stay where they are, since a model knows its padding by its id.
        vocabulary = np.union1d(np.arange(padding_id + 1), ids)
        return cls(vocabulary, np.searchsorted(vocabulary, ids), np.cumsum([0, *map(len, texts)]))

    def __getitem__(self, text: int) -> np.ndarray:
        return self.ids[self.starts[text] : self.starts[text + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)
