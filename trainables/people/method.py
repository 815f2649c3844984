"""What a method is. It takes and gives NumPy arrays, and may use any library in between."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainables.core.arrays import Arrays
from trainables.core.identity import Version
from trainables.labels.kinds import LabelKind
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.preprocessing.standard import StandardInputs
from trainables.people.rows import Rows, Support, TrainingSet


@dataclass(frozen=True)
class Member:
    """A member is one model to fit. A method gets several at once, so that they can share work."""

    config: Mapping[str, Any]
    seed: int


class Fitted(ABC):
    """The members of one fit are scored and saved together."""

    @abstractmethod
    def score(self, rows: Rows) -> np.ndarray:
        """Score one new user's rows, as (members, *kind.shape, rows), on any scale."""

    def adapt(self, rows: Rows, support: Support) -> np.ndarray | None:
        """Score them after learning from that user's support, if the method can."""
        return None

    def support_used(self, known: np.ndarray) -> np.ndarray:
        """Of a support that grows, say how many of the rows `known` to each row it adapts to."""
        return known

    @property
    def takes_any_support(self) -> bool:
        """Say whether `adapt` may be tried with fewer rows than the study's support has."""
        return True

    def encode(self, rows: Rows) -> np.ndarray | None:
        """Return the first member's encoding, as (rows, width), if the method has one."""
        return None

    @abstractmethod
    def save(self) -> Arrays:
        """Return all that `Method.load` needs. Text, such as a model's JSON, goes in as bytes."""


class Method(ABC):
    version = Version()
    preprocessor: type[Preprocessor] = StandardInputs
    seeded = True  # whether a member's seed matters; if not, one member stands for all its seeds
    most_rows: int | None = None  # that it can train on
    personal_terms = True  # whether the blend may add a user's own terms, fitted to its errors
    holds_rows = False  # whether what it saves has training rows, or their labels, in it

    def libraries(self) -> list[str]:
        """Name any packages that its model needs, beyond this project's own."""
        return []

    @abstractmethod
    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[Fitted]:
        """Yield the members at each checkpoint of their `steps`, or once if they have none.

        `seed` draws whatever the members share. What is yielded holds until the next is asked for.
        """

    @abstractmethod
    def load(self, arrays: Arrays, kind: LabelKind) -> Fitted:
        """Undo `Fitted.save`, for use on a CPU."""
