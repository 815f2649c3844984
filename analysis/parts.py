"""What a chapter is made of."""

from analysis.figures import Plot
from analysis.tables import Table

Part = Table | Plot | str  # a string is a paragraph
