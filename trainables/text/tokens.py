"""Every text of a study as token ids, which a worker receives once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from tokenizers import Tokenizer


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[np.ndarray]:
    return [np.array(text.ids, np.int32) for text in tokenizer.encode_batch_fast(list(texts))]


@dataclass(frozen=True)
class TokenisedTexts:
    """The vocabulary is cut to the tokens that occur.

    Embeddings have no weight decay, so Adam would never move the other rows: this is exact.
    """

    vocabulary: np.ndarray  # the rows of the whole vocabulary that are kept
    ids: np.ndarray  # all texts end to end, as rows of the cut vocabulary
    starts: np.ndarray

    @classmethod
    def of(cls, texts: Sequence[np.ndarray], padding_id: int) -> "TokenisedTexts":
        ids = np.concatenate(texts)
        # The first ids stay where they are, since positions count from the padding id.
        vocabulary = np.union1d(np.arange(padding_id + 1), ids)
        return cls(vocabulary, np.searchsorted(vocabulary, ids), np.cumsum([0, *map(len, texts)]))

    def __getitem__(self, text: int) -> np.ndarray:
        return self.ids[self.starts[text] : self.starts[text + 1]]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)
