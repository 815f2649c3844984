"""What a chapter is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from analysis.figures import Plot
from analysis.tables import Table


@dataclass(frozen=True)
class Answer:
    """It opens a chapter: see analysis/answer.py."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Method:
    """It says once how the study was run, and defines the terms that the chapter uses."""

    note: str
    terms: Mapping[str, str]


Part = Answer | Method | Table | Plot | str  # a string is a paragraph
