"""Translations added by label band, and the rows they are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainables.tables.twins import joined, twin_groups
from trainables.text.corpus import Corpus

BANDS = 7  # of labels; each starts at its edge
RATIOS = [f"{side}_{band}" for side in ("seen", "unseen") for band in range(1, BANDS + 1)]


def equal_bands(label: pd.Series) -> tuple[float, ...]:
    """Return edges at equal widths over the bulk of a scale, so that rare labels get a band."""
    return tuple(np.linspace(label.quantile(0.01), label.quantile(0.99), BANDS + 1)[1:-1].tolist())


@dataclass(frozen=True)
class Rows:
    """Training texts come first, then any test file's, and then translations."""

    text: np.ndarray  # a number for each distinct text, so repeats share one
    twin: np.ndarray  # a number that a text shares with its near copies too
    group: np.ndarray  # and one that it also shares with the texts of its item
    fold: np.ndarray  # the user's, by number, or -1
    source: np.ndarray  # the original's row; an original is its own source
    label: np.ndarray
    language: np.ndarray
    band: np.ndarray
    ratio: np.ndarray  # position in RATIOS of the ratio that adds this row; -1 for an original
    order: np.ndarray  # random, and fixed: a larger ratio adds to what a smaller one took

    @cached_property
    def originals(self) -> np.ndarray:
        return np.flatnonzero(self.ratio < 0)

    @property
    def is_translation(self) -> np.ndarray:
        return self.ratio >= 0

    def languages(self, rows: np.ndarray) -> list[str]:
        return sorted(set(self.language[rows].tolist()))

    def count_distinct(self, rows: np.ndarray) -> int:
        """Count the texts among `rows`, with near copies as one."""
        return len(np.unique(self.twin[rows]))

    def clusters(self, rows: np.ndarray) -> np.ndarray:
        """Number the groups of the `rows` from 0, for a bootstrap to draw."""
        return np.unique(self.group[rows], return_inverse=True)[1]

    def has_near_copies(self) -> bool:
        """Say whether any original text has a near copy that is not exactly the same."""
        related = np.isin(self.twin, self.twin[self.originals])
        return self.count_distinct(related) < len(np.unique(self.text[related]))

    def supply(self, originals: np.ndarray, allowed: np.ndarray) -> dict[str, float]:
        """Return the largest value of each ratio that still adds a translation to `originals`."""
        offered = self.ratio[self.is_translation & allowed & np.isin(self.source, originals)]
        sizes = np.bincount(self.band[originals], minlength=BANDS).clip(1)
        counts = np.bincount(offered, minlength=len(RATIOS))
        return dict(zip(RATIOS, (counts / np.tile(sizes, 2)).tolist(), strict=True))

    def augmented(
        self, originals: np.ndarray, config: Mapping[str, Any], allowed: np.ndarray
    ) -> np.ndarray:
        """Add to `originals` each band's ratio of translations, from the `allowed` rows."""
        offered = allowed & np.isin(self.source, originals)
        sizes, taken = np.bincount(self.band[originals], minlength=BANDS), [originals]
        for k, name in enumerate(RATIOS):
            rows = np.flatnonzero(offered & (self.ratio == k))
            count = round(config.get(name, 0) * sizes[k % BANDS])
            taken.append(rows[np.argsort(self.order[rows])[:count]])
        return np.concatenate(taken)

    def within_ratios(
        self, training: int, most: Mapping[str, float], texts: list[str]
    ) -> tuple["Rows", list[str]]:
        """Keep only the translations that the `most` of each ratio adds to the first texts."""
        taken = self.augmented(np.arange(training), most, np.ones(len(self.text), bool))
        kept = np.union1d(self.originals, taken)
        rows = Rows(**{own.name: getattr(self, own.name)[kept] for own in fields(self)})
        text, used = pd.factorize(rows.text)
        return replace(rows, text=text), [texts[k] for k in used]


def join_translations(
    corpus: Corpus, edges: tuple[float, ...], seed: int
) -> tuple[Rows, list[str]]:
    """Return the rows, and the distinct texts that they number."""
    train = corpus.train
    originals = pd.concat([train, corpus.test], ignore_index=True).reset_index(names="source")
    added = originals[: len(train)].drop_duplicates("text").merge(corpus.translations, on="text")
    added = added[
        (added["target_language"] != added["language"]) & (added["translation"] != added["text"])
    ]
    added = added.assign(text=added["translation"], language=added["target_language"])
    rows = pd.concat([originals, added[originals.columns]])
    text, distinct = pd.factorize(rows["text"])
    rating = rows["label"].to_numpy(float)
    band = np.searchsorted(edges, rating, side="right")
    ratio = band + BANDS * ~rows["language"].isin(train["language"]).to_numpy()
    ratio[: len(originals)] = -1
    twin = twin_groups(list(distinct))[text]
    fold = np.full(len(rows), -1)
    if "fold" in rows:
        names = sorted(train["fold"].unique(), key=lambda name: (len(name), name))
        fold = pd.Index(names).get_indexer(rows["fold"])
    joined_rows = Rows(
        text=text,
        twin=twin,
        group=_with_items(twin, originals["item"]) if "item" in rows else twin,
        fold=fold,
        source=rows["source"].to_numpy(int),
        label=corpus.kind.labels(rating),
        language=rows["language"].to_numpy(str),
        band=band,
        ratio=ratio,
        order=np.random.default_rng(seed).permutation(len(rows)),
    )
    return joined_rows, list(distinct)


def _with_items(twin: np.ndarray, item: pd.Series) -> np.ndarray:
    """Join the twins that share an `item`, which the first rows have."""
    count, items = twin.max() + 1, pd.factorize(item)[0]
    return joined(count + items.max() + 1, np.c_[twin[: len(item)], count + items])[twin]
