"""Work that several jobs need, such as a fit that two searches both validate on."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

from trainables.core.arrays import Arrays

Made = Mapping[str, Arrays]  # by the pieces' names
NOTHING_MADE: Made = MappingProxyType({})


@dataclass(frozen=True)
class Piece:
    """A piece is made once, ahead of the jobs that list it. A task's subclass says what it is.

    A job makes for itself any piece that it is not given, so it can also run with no engine.
    """

    name: str  # of its file. Two pieces of one name must give the same arrays
    work: float  # in the task's unit
    lasting: bool  # if not, it is deleted once its trials are recorded
