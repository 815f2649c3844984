"""The report's chapter for a per-user study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from analysis.figures import Plot
from analysis.pairing import PeopleFamily
from analysis.parts import Part
from analysis.people import comparisons, figures, tables
from analysis.people.captions import method_note
from analysis.searches import search_plots
from analysis.store import PeopleStudy
from trainables.core.summary import INFLATED, PeopleSummary, unscored_note


def chapter(family: PeopleFamily, earlier: Sequence[PeopleStudy]) -> Iterator[Part]:
    study = family.base
    yield _about(study.summary)
    if study.summary.notes:
        yield " ".join(study.summary.notes)
    yield tables.results(study)
    yield figures.scores(study)
    yield from comparisons.between_methods(study)
    yield from comparisons.between_studies(study, earlier)
    yield from tables.by_fold(study)
    yield from tables.by_modality(family)
    yield from comparisons.ablations(family)
    yield from figures.support_size(family)
    yield tables.pooled(study)
    yield figures.balance(study)
    yield from figures.optimism(study)
    yield from search_plots(study, "step", method_note(study))
    yield tables.by_user(study)


def _about(summary: PeopleSummary) -> str:
    about = f"{summary.rows:,} rows from {summary.users} users, with {summary.features:,} inputs."
    about += f" The label's kind is {summary.label_kind}."
    if unscored := summary.unscored_users:
        about += f" {unscored_note(unscored, 20)}"
    if summary.settings.support == "rolling":
        about += " The baseline called last repeats each user's previous label."
    if summary.also_trained_on:
        about += f" The users of {summary.also_trained_on} were added to every training set."
    return about


def marked_if_inflated(parts: Iterable[Part], study: PeopleStudy) -> Iterator[Part]:
    """Each table and figure is also a file, which may travel without the page."""
    if not study.summary.is_inflated:
        yield from parts
        return
    yield INFLATED
    for part in parts:
        if isinstance(part, str) or not part.shows_its_studys_scores:
            yield part
        elif isinstance(part, Plot):
            axes = part.figure.axes[0]
            axes.set_title(f"{axes.get_title()}\n(inflated: balanced support)".strip())
            yield part
        else:
            yield replace(part, cells=part.cells.assign(note="inflated"))
