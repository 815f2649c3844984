"""Give a table or a figure the number that it has in a paper."""

from dataclasses import replace
from typing import TypeVar

from analysis.figures import Plot
from analysis.tables import Table

PartT = TypeVar("PartT", bound=Table | Plot)


def numbered(part: PartT, number: str) -> PartT:
    """With the `number` "Table 1", its files are named table-1."""
    name = number.lower().replace(" ", "-")
    return replace(part, name=name, title=f"{part.title}, as the paper's {number}")
