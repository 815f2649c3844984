"""Everyone in a study, as arrays that are looked up by user."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from trainables.people.data.corpus import Corpus
from trainables.people.data.embeddings import Embedder
from trainables.people.data.features import Layout, blocks_in_use, raw_features
from trainables.people.data.support import balanced_support, earlier_rows
from trainables.people.data.targets import own_target
from trainables.people.questions import Questions, UsersRows
from trainables.people.rows import UNKNOWN
from trainables.people.settings import Settings


@dataclass(frozen=True)
class Cohort:
    """Users are numbers, and user k has rows starts[k] to starts[k + 1]."""

    names: np.ndarray
    starts: np.ndarray
    own: np.ndarray  # the corpus's users, who come first
    extra: np.ndarray  # users who are only trained on
    tested: np.ndarray  # users of the --test file
    kin: np.ndarray  # for each own user, a number that they share with any who copy them

    raw: np.ndarray  # (rows, features), before any preprocessing
    layout: Layout
    label: np.ndarray
    target: np.ndarray
    target_by_user: bool  # whether each user's level is taken away from it
    query: np.ndarray  # True on the rows that are scored
    given: np.ndarray  # True on the rows whose labels a held-out user gives: their support
    earlier: np.ndarray | None  # if that grows, how many of its rows come before each row
    place: np.ndarray  # of each row among its user's, from 0
    row: np.ndarray  # its number in the input, from 0
    item: np.ndarray  # UNKNOWN, but for own rows where users share items

    def rows(self, user: int) -> slice:
        return slice(self.starts[user], self.starts[user + 1])

    def every_users_rows(self) -> list[slice]:
        return [slice(start, end) for start, end in pairwise(self.starts)]

    def rows_of(self, users: np.ndarray) -> np.ndarray:
        sizes = self.sizes(users)
        return np.arange(sizes.sum()) + np.repeat(self.starts[users + 1] - sizes.cumsum(), sizes)

    def sizes(self, users: np.ndarray) -> np.ndarray:
        return np.asarray(np.diff(self.starts)[users])

    def owners(self, users: np.ndarray) -> np.ndarray:
        """Say for each of `rows_of(users)` which of them it belongs to, counting from 0."""
        return np.repeat(np.arange(len(users)), self.sizes(users))

    def questions(self, users: np.ndarray) -> Questions:
        """Ask about all the rows of `users`. Of their labels, the support's alone are passed on."""
        rows, asked, start = self.rows_of(users), [], 0
        for own in map(self.rows, users):
            places = start + np.arange(own.stop - own.start)
            known = None if self.earlier is None else self.earlier[own]
            asked.append(UsersRows(places, places[self.given[own]], known))
            start += len(places)
        label = self.label[rows] * self.given[rows]
        return Questions(asked, self.raw[rows], label, self.item[rows])

    @property
    def known(self) -> np.ndarray:
        """Count the labels that each row may use, when its user is held out."""
        if self.earlier is not None:
            return self.earlier
        return np.repeat(
            np.add.reduceat(self.given, self.starts[:-1], dtype=int), np.diff(self.starts)
        )

    @property
    def shares_items(self) -> bool:
        return bool(self.item[0] != UNKNOWN)


def assemble(
    settings: Settings, corpus: Corpus, extra: Corpus | None = None, tested: Corpus | None = None
) -> Cohort:
    corpora = [c for c in (corpus, extra, tested) if c]
    counts = [len(c.first_rows()) if c else 0 for c in (corpus, extra, tested)]
    own_users, extra_users, tested_users = np.split(np.arange(sum(counts)), np.cumsum(counts[:2]))
    sizes = np.concatenate([np.diff(c.first_rows(), append=len(c.user)) for c in corpora])
    starts = np.r_[0, sizes.cumsum()]

    blocks = blocks_in_use(corpus.blocks, settings.modalities)
    embed = Embedder(settings.encoder, settings.encoder_layer, cache=True)
    matrices, widths = zip(*(raw_features(c.inputs, blocks, embed) for c in corpora), strict=True)
    label = np.concatenate([c.label for c in corpora])
    place = np.arange(len(label)) - np.repeat(starts[:-1], sizes)
    query = place >= settings.support_size
    if settings.inflated:
        query[:] = True
        for start, end in pairwise(starts):
            side, sides = corpus.kind.side(label[start:end]), corpus.kind.sides
            query[start + balanced_support(side, sides, settings.support_size)] = False
    item = np.full(len(label), UNKNOWN)
    if corpus.items is not None:
        item[: len(corpus.items)] = corpus.items
    kin = corpus.user if corpus.kin is None else corpus.kin

    return Cohort(
        names=np.concatenate([c.user[c.first_rows()] for c in corpora]),
        starts=starts,
        own=own_users,
        extra=extra_users,
        tested=tested_users,
        kin=pd.factorize(kin[corpus.first_rows()])[0],
        raw=np.vstack(matrices),
        layout=Layout(blocks, widths[0], corpus.headers),
        label=label,
        target=np.concatenate(
            [own_target(c, settings) if c.target is None else c.target for c in corpora]
        ),
        target_by_user=settings.target == "rating" or corpus.target is not None,
        query=query,
        given=np.ones(len(label), bool) if settings.rolling else ~query,
        earlier=_earlier(corpora, starts) if settings.rolling else None,
        place=place,
        row=np.concatenate([np.arange(len(c.user)) if c.row is None else c.row for c in corpora]),
        item=item,
    )


def _earlier(corpora: list[Corpus], starts: np.ndarray) -> np.ndarray:
    time = np.concatenate([np.arange(len(c.user)) if c.time is None else c.time for c in corpora])
    return np.concatenate([earlier_rows(time[start:end]) for start, end in pairwise(starts)])
