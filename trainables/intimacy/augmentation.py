"""Translations added by label band (the paper's Appendix A.1), and the rows they are drawn from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from trainables.twins import twin_groups

# A band starts at its edge. The paper's bands overlap, and its top one is "above 3.7".
MINT_EDGES = (1.4, 1.8, 2.6, 3.0, 3.4, 3.7001)
BANDS = len(MINT_EDGES) + 1
RATIOS = [f"{side}_{band}" for side in ("seen", "unseen") for band in range(1, BANDS + 1)]


def edges_of(label: pd.Series) -> tuple[float, ...]:
    """Equal widths over the bulk of any other scale, so that rare labels get their own bands."""
    return tuple(np.linspace(label.quantile(0.01), label.quantile(0.99), BANDS + 1)[1:-1].tolist())


@dataclass(frozen=True)
class Rows:
    """Training originals, any test file's, then translations. Each array has an entry a row."""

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

    def supply(self, originals: np.ndarray, allowed: np.ndarray) -> dict[str, float]:
        """The largest value of each ratio that still adds a translation to `originals`."""
        offered = self.ratio[(self.ratio >= 0) & allowed & np.isin(self.source, originals)]
        sizes = np.bincount(self.band[originals], minlength=BANDS).clip(1)
        counts = np.bincount(offered, minlength=len(RATIOS))
        return dict(zip(RATIOS, (counts / np.tile(sizes, 2)).tolist(), strict=True))

    def augmented(
        self, originals: np.ndarray, config: Mapping[str, Any], allowed: np.ndarray
    ) -> np.ndarray:
        """`originals`, and `ratio` translations for each one in a band, among `allowed` rows."""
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
    """The rows, and the distinct texts that they number."""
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
