"""What a method is: something that fits a population, and scores one user's rows with it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from trainables.sentiment.pool import Pool

State = dict[str, Tensor]  # a fitted population


@dataclass(frozen=True)
class Member:
    config: Mapping[str, Any]
    seed: int


@dataclass(frozen=True)
class Support:
    """The labelled rows of a new user. There may be none."""

    x: Tensor
    label: Tensor


class Method(ABC):
    seeded = True  # whether a member's seed matters; if not, one member stands for all its seeds
    most_rows: int | None = None  # that it can train on
    holds_rows = False  # whether its state has training rows, or their labels, in it

    @abstractmethod
    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        """Yield the state at each of the members' `steps`, or once, at 0, if they have none.

        `seed` draws whatever members share. A state is valid until the next is asked for.
        """

    @abstractmethod
    def score(self, state: State, x: Tensor) -> Tensor:
        """(members, rows): higher means more likely positive."""

    def restore(self, state: State) -> State:
        """Make a state that was read from a file ready to score."""
        return state

    def adapt(self, state: State, x: Tensor, support: Support) -> Tensor | None:
        """Like `score`, after learning from a user's support, for a method that does."""
        return None

    def encode(self, state: State, x: Tensor) -> Tensor | None:
        """(rows, width): the first member's encoding, for a method that has one."""
        return None
