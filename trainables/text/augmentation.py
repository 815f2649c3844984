"""Translations added by label band, and the rows they are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainables.tables.twins import twin_groups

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


def join_translations(
    train: pd.DataFrame,
    test: pd.DataFrame | None,
    translations: pd.DataFrame,
    edges: tuple[float, ...],
    seed: int,
) -> tuple[Rows, list[str]]:
    """Return the rows, and the distinct texts that they number."""
    corpus = pd.concat([train, test], ignore_index=True).reset_index(names="source")
    added = corpus[: len(train)].drop_duplicates("text").merge(translations, on="text")
    added = added[
        (added["target_language"] != added["language"]) & (added["translation"] != added["text"])
    ]
    added = added.assign(text=added["translation"], language=added["target_language"])
    rows = pd.concat([corpus, added[corpus.columns]])
    text, distinct = pd.factorize(rows["text"])
    label = rows["label"].to_numpy(float)
    band = np.searchsorted(edges, label, side="right")
    ratio = band + BANDS * ~rows["language"].isin(train["language"]).to_numpy()
    ratio[: len(corpus)] = -1
    order = np.random.default_rng(seed).permutation(len(rows))
    language = rows["language"].to_numpy(str)
    twin, source = twin_groups(list(distinct))[text], rows["source"].to_numpy(int)
    return Rows(text, twin, source, label, language, band, ratio, order), list(distinct)
