"""Ways to cut a label in two, so that one check for leaks serves every kind of label."""

from dataclasses import dataclass

import numpy as np

from trainables.labels.kinds import Binary, Classes, LabelKind

QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.9)
FEWEST_ROWS = 10  # on either side
LARGEST_SIDE = (
    2 / 3
)  # of the rows. Any feature may well have a value that stays within a larger one


@dataclass(frozen=True)
class Cut:
    label: np.ndarray  # True on one side
    sides: dict[bool, str]  # the sides that a column may give away, as a message names them


def label_cuts(kind: LabelKind, label: np.ndarray) -> list[Cut]:
    if isinstance(kind, Binary):
        return [Cut(label, {True: "positive", False: "negative"})]
    if isinstance(kind, Classes):
        cuts = [_cut(label == k, str(name), f"not {name}") for k, name in enumerate(kind.names)]
    else:
        values = np.unique(label)
        edges = np.unique(np.quantile(label, QUANTILES, method="lower").clip(max=values[-2]))
        cuts = [_cut(label > edge, f"above {edge:g}", f"{edge:g} or less") for edge in edges]
    large = [cut for cut in cuts if min(cut.label.sum(), (~cut.label).sum()) >= FEWEST_ROWS]
    return large or cuts[:1]


def _cut(label: np.ndarray, inside: str, outside: str) -> Cut:
    sides = {True: inside, False: outside}
    return Cut(label, {s: name for s, name in sides.items() if np.mean(label == s) <= LARGEST_SIDE})
