"""A figure, and the look that all of them share."""

import base64
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, GREY = "#0072b2", "#e69f00", "#009e73", "#777777"
WIDTH = 4.8  # inches, at which its text can be read on a phone
STYLE = {
    "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, "#cc79a7", "#56b4e9", "#d55e00", GREY]),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 9,
    "font.size": 8.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
}


@dataclass(frozen=True)
class Plot:
    name: str  # of its files
    title: str
    caption: str
    figure: Figure
    shows_its_studys_scores: bool = True

    def save(self, stem: Path) -> str:
        """Write a PNG and a PDF, and return the PNG as a data URI."""
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.figure.savefig(stem.with_suffix(".png"), dpi=180)
            self.figure.set_layout_engine("none")  # it is laid out now, which is half the cost
            self.figure.savefig(stem.with_suffix(".pdf"), dpi=300)
        encoded = base64.b64encode(stem.with_suffix(".png").read_bytes()).decode()
        return f"data:image/png;base64,{encoded}"


def panels(count: int, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    """Lay out a figure, two panels across. With no pyplot, a notebook shows nothing by accident."""
    rows, columns = -(-count // 2), min(count, 2)
    figure = Figure((WIDTH, height * rows), layout="constrained")
    axes = list(np.ravel(figure.subplots(rows, columns)))
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def plain(name: object) -> str:
    """Matplotlib would read what is between two dollar signs as mathematics."""
    return str(name).replace("$", r"\$")
