"""Find texts that are the same but for letter case, punctuation, links or a word or two."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer

DECORATION = re.compile(r"^rt\b|@\w+|\bhttps?\b\S*")
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
SIMILAR = 0.7  # the Jaccard index of two texts' words and pairs of words
FEWEST_SHINGLES = 5
COMMON = 0.05  # a word or pair in more of the texts, such as a template's, is no sign of a copy
BANDS, HASHES = 16, 3  # of MinHash, which then finds 99.9% of pairs at that similarity


def twin_groups(texts: Sequence[str]) -> np.ndarray:
    """Give each text a number that its near copies share. Numbers count up as groups appear."""
    codes, distinct = pd.factorize(pd.Series([_plain(text) for text in texts], dtype=object))
    groups = joined(len(distinct), _similar_pairs(list(distinct)))
    return np.asarray(pd.factorize(groups[codes])[0])


def joined(count: int, pairs: np.ndarray) -> np.ndarray:
    """Group `count` things, where each row of `pairs` belongs together."""
    links = sparse.coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKD", text).casefold()
    kept = "".join(map(_plain_character, DECORATION.sub(" ", folded)))
    return " ".join(WORD.findall(kept)) or folded


@cache
def _plain_character(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or "\u0300" <= character <= "\u036f":  # invisible, or an accent
        return ""
    if category.startswith("S"):  # an emoji is a word
        return f" {character} "
    return " " if category.startswith("P") else character


def _shingles(text: str) -> Iterable[str]:
    words = text.split()
    return words + [f"{first} {second}" for first, second in pairwise(words)]


def _similar_pairs(texts: list[str]) -> np.ndarray:
    """MinHash proposes pairs in linear time, and each is then checked."""
    vectorizer = HashingVectorizer(
        analyzer=_shingles, n_features=2**22, binary=True, norm=None, alternate_sign=False
    )
    sets = vectorizer.transform(texts)
    counts = np.bincount(sets.indices)
    sets.data[counts[sets.indices] > max(COMMON * len(texts), 10)] = 0
    sets.eliminate_zeros()
    long = np.flatnonzero(sets.getnnz(axis=1) >= FEWEST_SHINGLES)
    if len(long) < 2:
        return np.zeros((0, 2), int)
    sets, rng, candidates = sets[long], np.random.default_rng(0), []
    for _ in range(BANDS):
        band = np.zeros(len(long), np.uint64)
        for salt in rng.integers(2**62, size=HASHES):
            hashed = pd.util.hash_array(sets.indices.astype(np.int64) + salt)
            band ^= np.minimum.reduceat(hashed, sets.indptr[:-1])
        _, first, bucket = np.unique(band, return_index=True, return_inverse=True)
        later = np.flatnonzero(first[bucket] != np.arange(len(long)))
        candidates.append(np.c_[first[bucket[later]], later])
    pairs = np.unique(np.vstack(candidates), axis=0)
    one, other = sets[pairs[:, 0]], sets[pairs[:, 1]]
    both = one.multiply(other).getnnz(axis=1)
    either = one.getnnz(axis=1) + other.getnnz(axis=1) - both
    return np.asarray(long[pairs[both >= SIMILAR * either]])
