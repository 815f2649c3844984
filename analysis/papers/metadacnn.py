"""The MetaDACNN paper's Tables 1 and 2, and its Figures 1 and 3."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from analysis.figures import BLUE, ORANGE, Plot, panels, plain
from analysis.pairing import PeopleFamily
from analysis.papers.numbering import numbered
from analysis.parts import Part
from analysis.store import PeopleStudy
from analysis.tables import Table
from trainables.datasets.hazumi.published import is_like_the_papers
from trainables.labels.intervals import mean_interval

DATASETS = ("hazumi1902", "hazumi1911", "demo")  # the demo is their miniature

# The paper's own numbers for parts that every per-user report has.
NUMBERS = {"folds": "Table 1", "modalities": "Table 2", "labels": "Figure 3"}
REMARKS = {
    "results": "For the paper's methods, the starting values are the published ones.",
    "folds": "The paper's folds are not known.",
}
UNLIKE = (
    "The paper's scores are not shown, since this study has other inputs, targets or labels. "
    "--space paper and --space tuned give scores that can be set beside them."
)


def drop_unlike_figures(family: PeopleFamily) -> None:
    """A study of format 1 stored the published scores whatever its inputs."""
    for study in (family.base, *(variant for _, variant in family.variants)):
        if not _is_like_the_papers(study):
            for result in study.methods.values():
                result.published = None


def _is_like_the_papers(study: PeopleStudy) -> bool:
    return is_like_the_papers(study.summary.settings.model_dump())


def replicate(parts: Iterable[Part], study: PeopleStudy) -> Iterator[Part]:
    for part in parts:
        if not isinstance(part, Table | Plot):
            yield part
            continue
        if part.name == "results" and _lacked_its_sister(study):
            yield "No sister corpus was used."
        if part.name == "results" and not (study.summary.synthetic or _is_like_the_papers(study)):
            yield UNLIKE
        if part.name == "labels":
            yield from neighbours(study)
        if part.name in REMARKS:
            part = replace(part, caption=f"{part.caption} {REMARKS[part.name]}")
        if part.name in NUMBERS:
            part = numbered(part, NUMBERS[part.name])
        yield part


def _lacked_its_sister(study: PeopleStudy) -> bool:
    return getattr(study.summary.settings, "sister", False) and not study.summary.also_trained_on


def neighbours(study: PeopleStudy) -> Iterator[Plot]:
    table = study.tables.get("neighbours")
    if table is None or table.empty:
        return
    methods = [name for name in study.methods if name in set(table["method"])]
    figure, (ax,) = panels(1, 2.6)
    sides = ("within", "the same user", BLUE, -0.2), ("across", "another user", ORANGE, 0.2)
    for column, whose, colour, shift in sides:
        shares = [table[column][table["method"] == name].astype(float) for name in methods]
        at, means = np.arange(len(methods)) + shift, [share.mean() for share in shares]
        ax.bar(at, means, 0.38, color=colour, label=f"nearest row of {whose}")
        lows, highs = np.transpose([mean_interval(share) for share in shares])
        ax.vlines(at, lows, highs, color="black", lw=1)
    ax.set_xticks(range(len(methods)), map(plain, methods), rotation=30 * (len(methods) > 4))
    middle, half = (len(methods) - 1) / 2, max(len(methods), 4) / 2
    ax.set(ylabel="share with the other label", xlim=(middle - half, middle + half))
    figure.legend(loc="outside upper center", ncols=2)
    title = "How often nearest neighbours disagree, as the paper's Figure 1"
    caption = (
        "Nearest by the cosine of the encoder's output, among a fold's held-out users, in the best "
        "trial's first network. Means over users, with 95% intervals."
    )
    yield Plot("figure-1", title, caption, figure, shows_its_studys_scores=False)
