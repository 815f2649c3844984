"""Other questions about a fold's test users, whose answers explain a model and choose nothing."""

from dataclasses import replace

import numpy as np

from trainables.core.seeds import derive
from trainables.people.protocol import Protocol
from trainables.people.questions import Questions, UsersRows

SHOTS = (0, 1, 2, 5, 10, 20, 50)
SHUFFLED_ROWS, SHUFFLED_CELLS = 30_000, 20_000_000  # of a fold, over all features
QUERY_ROWS = 150  # of one user


def fewer_shots(protocol: Protocol) -> list[int]:
    """List the smaller supports to try on the same query. One that grows has no size."""
    settings = protocol.settings
    return [] if settings.rolling else [k for k in SHOTS if k < settings.support_size]


def shuffled_sample(protocol: Protocol, fold: str) -> list[np.ndarray]:
    """Return the first rows of as many of a fold's users as there is room for."""
    cohort = protocol.cohort
    room = min(SHUFFLED_ROWS, SHUFFLED_CELLS // cohort.raw.shape[1])
    room //= 1 + len(cohort.layout.named_columns())
    users = np.random.default_rng(derive(protocol.seed, fold)).permutation(protocol.folds[fold])
    sizes = cohort.sizes(users).clip(max=protocol.settings.support_size + QUERY_ROWS)
    count = max(int(np.searchsorted(sizes.cumsum(), room)), 2)
    return [
        cohort.starts[user] + np.arange(size)
        for user, size in zip(users[:count], sizes[:count], strict=True)
    ]


def shuffled_questions(protocol: Protocol, fold: str) -> Questions:
    """Ask about each user's `shuffled_sample` as it is, and then with each feature shuffled.

    A feature is shuffled among a user's own rows or, if it never varies there, swapped between
    users. The support stays as it is.
    """
    cohort, sample = protocol.cohort, shuffled_sample(protocol, fold)
    asked = cohort.questions(np.searchsorted(cohort.starts, [rows[0] for rows in sample]))
    rng = np.random.default_rng(derive(protocol.seed, fold, "shuffle"))
    plain, sizes = cohort.raw[np.concatenate(sample)], [len(rows) for rows in sample]
    shuffled = cohort.raw[np.concatenate([rng.permutation(rows) for rows in sample])]
    swapped = cohort.raw[np.repeat(np.roll([rows[0] for rows in sample], 1), sizes)]
    copies = [plain]
    for columns in cohort.layout.named_columns().values():
        is_fixed = np.array_equal(plain[:, columns], shuffled[:, columns], equal_nan=True)
        copies.append(plain.copy())
        copies[-1][:, columns] = (swapped if is_fixed else shuffled)[:, columns]

    users, starts = [], len(asked.raw) + len(plain) * np.arange(len(copies))
    places = np.split(np.arange(len(plain)), np.cumsum(sizes)[:-1])
    for user, own in zip(asked.users, places, strict=True):
        known = None if user.known is None else np.tile(user.known[: len(own)], len(copies))
        support = user.support if known is None else user.support[: len(own)]
        users.append(UsersRows((starts[:, None] + own).ravel(), support, known))
    item = np.tile(cohort.item[np.concatenate(sample)], len(copies))
    return replace(
        asked, users=users, raw=np.vstack([asked.raw, *copies]), item=np.r_[asked.item, item]
    )


def by_feature(protocol: Protocol, fold: str, answers: np.ndarray) -> np.ndarray:
    """Take the `answers` to `shuffled_questions` to (1 + features, *kind.shape, sampled rows)."""
    copies = 1 + len(protocol.cohort.layout.named_columns())
    ends = np.cumsum([copies * len(rows) for rows in shuffled_sample(protocol, fold)])
    by_user = [np.split(own, copies, -1) for own in np.split(answers, ends[:-1], -1)]
    return np.concatenate(by_user, -1)
