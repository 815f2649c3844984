"""Give a table or a figure the number that it has in a paper."""

from dataclasses import replace

from analysis.figures import Plot
from analysis.tables import Table


def numbered[PartT: Table | Plot](part: PartT, number: str) -> PartT:
    """With the `number` "Table 1", its files are named table-1."""
    name = number.lower().replace(" ", "-")
    return replace(part, name=name, title=f"{part.title}, as the paper's {number}")
