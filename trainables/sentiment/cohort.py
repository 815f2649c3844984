"""Everyone in a study, as arrays: the corpus's users, then any only trained on or tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from trainables.sentiment.corpus import Block, Columns, Corpus, Scale
from trainables.sentiment.embeddings import cached_embeddings
from trainables.sentiment.features import Scaler, blocks_in_use, fit_scaler, raw_features
from trainables.sentiment.pool import Person, Pool, build_pool
from trainables.sentiment.protocol import support_rows
from trainables.sentiment.settings import Settings


@dataclass(frozen=True)
class Cohort:
    """Users are numbers, and user k has rows starts[k] to starts[k + 1]."""

    settings: Settings
    columns: Columns
    threshold: float
    scale: Scale
    names: np.ndarray
    starts: np.ndarray
    raw: np.ndarray  # (rows, features), not yet scaled
    blocks: list[Block]
    widths: list[int]
    label: np.ndarray
    query: np.ndarray  # False on support rows
    opinion: np.ndarray  # what a training target is made from
    own: np.ndarray
    extra: np.ndarray  # from the sister corpus
    tested: np.ndarray  # from --test
    kin: np.ndarray  # for each own user, a number that they share with any who copy them
    items: np.ndarray | None  # for each own row, if users share them

    def rows(self, user: int) -> slice:
        return slice(self.starts[user], self.starts[user + 1])

    def rows_of(self, users: np.ndarray) -> np.ndarray:
        return np.concatenate([np.arange(*self.starts[user : user + 2]) for user in users])

    def support(self, user: int) -> np.ndarray:
        return np.flatnonzero(~self.query[self.rows(user)])

    def scorable(self, user: int) -> bool:
        """An AUC needs both classes in the query."""
        rows = self.rows(user)
        return len(np.unique(self.label[rows][self.query[rows]])) == 2

    def training_side(
        self, users: np.ndarray, seed: int, left_out: np.ndarray | None = None
    ) -> tuple[Scaler, Pool]:
        """All that is fitted before a method is.

        It sees `users` and the extra users only, less any rows that are `left_out`.
        """
        rows = self.rows_of(np.concatenate([users, self.extra]))
        if left_out is not None:
            rows = rows[~np.isin(rows, left_out)]
        cuts = np.flatnonzero(np.diff(np.searchsorted(self.starts, rows, side="right"))) + 1
        raw, target = self.raw[rows], self.opinion[rows]
        scaler = fit_scaler(raw, self.blocks, self.widths, self.settings, seed)
        if self.settings.target == "rating" or self.settings.observers:
            target = centred(target, np.r_[0, cuts, len(rows)])
            target = expit(target / max(target.std(), 1e-9))
        parts = (np.split(a, cuts) for a in (scaler(raw).numpy(), self.label[rows], target))
        people = [
            Person(x, label, target, support_rows(label, "balanced", self.settings.support_size))
            for x, label, target in zip(*parts, strict=True)
        ]
        return scaler, build_pool(people, np.random.default_rng(seed))


def assemble(
    settings: Settings, corpus: Corpus, extra: Corpus | None = None, tested: Corpus | None = None
) -> Cohort:
    corpora = [c for c in (corpus, extra, tested) if c]
    blocks = blocks_in_use(corpus.blocks, settings)
    embed = partial(cached_embeddings, encoder=settings.encoder, layer=settings.encoder_layer)
    features = [raw_features(c.inputs, blocks, embed) for c in corpora]
    firsts = [np.flatnonzero(np.r_[True, c.user[1:] != c.user[:-1]]) for c in corpora]
    sizes = [np.diff(f, append=len(c.user)) for c, f in zip(corpora, firsts, strict=True)]
    starts = np.cumsum(np.concatenate([[0], *sizes]))
    rating = np.concatenate([c.rating for c in corpora])
    threshold = corpus.threshold if settings.threshold is None else settings.threshold
    label = rating >= threshold
    query = np.ones(len(label), bool)
    for start, own in zip(starts, np.split(label, starts[1:-1]), strict=False):
        query[start + support_rows(own, settings.support, settings.support_size)] = False
    counts = iter(map(len, firsts))
    roles = np.repeat(range(3), [next(counts) if c else 0 for c in (corpus, extra, tested)])
    return Cohort(
        settings,
        corpus.columns,
        threshold,
        corpus.scale(),
        np.concatenate([c.user[f] for c, f in zip(corpora, firsts, strict=True)]),
        starts,
        np.vstack([np.hstack(parts) for parts in features]),
        blocks,
        [part.shape[1] for part in features[0]],
        label,
        query,
        _opinion(settings, corpora, rating, label),
        own=np.flatnonzero(roles == 0),
        extra=np.flatnonzero(roles == 1),
        tested=np.flatnonzero(roles == 2),
        kin=pd.factorize((corpus.user if corpus.kin is None else corpus.kin)[firsts[0]])[0],
        items=corpus.items,
    )


def centred(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each value less its user's mean, along the first axis."""
    sizes = np.diff(starts)
    means = (np.add.reduceat(values.astype(float), starts[:-1]).T / sizes).T
    return np.asarray(values - np.repeat(means, sizes, axis=0))


def _opinion(
    settings: Settings, corpora: Sequence[Corpus], rating: np.ndarray, label: np.ndarray
) -> np.ndarray:
    """The label or the rating, with the observers' share mixed in."""
    own = rating if settings.target == "rating" else label.astype(float)
    others = np.concatenate([c.rating if c.observers is None else c.observers for c in corpora])
    return np.asarray(own + settings.observers * (others - own))
