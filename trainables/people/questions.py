"""What a model is asked: rows to predict, user by user, and the labels that each user has given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from trainables.people.preprocessing.base import Preprocessor
from trainables.people.rows import NewUser, Rows, Support


@dataclass(frozen=True)
class UsersRows:
    """Each number is a place in the arrays of `Questions`."""

    rows: np.ndarray  # to predict, in time order
    support: np.ndarray
    known: np.ndarray | None = None  # see Support
    alone: bool = False  # whether they are rows with no user, and nothing to do with one another


@dataclass(frozen=True)
class Questions:
    users: Sequence[UsersRows]
    raw: np.ndarray  # (rows, features), before any preprocessing
    label: np.ndarray  # which is read on support rows alone
    item: np.ndarray

    def seen_through(self, preprocessor: Preprocessor) -> list[NewUser]:
        if not self.users:
            return []
        x, new_users = preprocessor.transform(self.raw), []
        for user in self.users:
            order = np.zeros(len(user.rows), int) if user.alone else None
            told = Rows.of_new_user(x[user.support], self.item[user.support])
            support = Support(told, self.label[user.support], user.known)
            rows = Rows.of_new_user(x[user.rows], self.item[user.rows], order)
            new_users.append(NewUser(rows, support))
        return new_users

    def known(self) -> np.ndarray:
        """Count, for each user's rows in turn, the labels that it may use."""
        counts = [
            np.full(len(user.rows), len(user.support)) if user.known is None else user.known
            for user in self.users
        ]
        return np.concatenate(counts)

    def with_first(self, shots: int) -> Self:
        """Cut each support, which does not grow, to its first rows."""
        return replace(self, users=[replace(u, support=u.support[:shots]) for u in self.users])
