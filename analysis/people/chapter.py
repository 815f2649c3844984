"""The report's chapter for a per-user study."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from analysis.exported import members
from analysis.figures import Plot
from analysis.pairing import PeopleFamily
from analysis.parts import Answer, Part
from analysis.people import comparisons, explanations, figures, tables
from analysis.people.answer import people_answer
from analysis.people.captions import method
from analysis.searches import search_plots
from analysis.store import PeopleStudy
from analysis.tables import Table
from trainables.core.summary import PeopleSummary, unscored_note


def chapter(family: PeopleFamily, earlier: Sequence[PeopleStudy]) -> Iterator[Part]:
    study = family.base
    yield Answer(people_answer(study.summary, study.tables["users"]))
    yield tables.results(study)
    yield figures.scores(study)
    yield tables.pooled(study)
    yield from explanations.importance(study)
    yield from explanations.labels_asked(study)
    yield from explanations.failures(study)
    yield from explanations.calibration(study)
    yield from members(study.summary)
    yield from comparisons.between_methods(study)
    yield from comparisons.between_studies(study, earlier)
    yield from tables.by_modality(family)
    yield from comparisons.ablations(family)
    yield from figures.support_size(family)
    yield method(study)
    if notes := _about_the_data(study.summary):
        yield notes
    yield from tables.by_fold(study)
    yield figures.balance(study)
    yield from figures.optimism(study)
    yield from search_plots(study, "step")
    yield tables.by_user(study)


def _about_the_data(summary: PeopleSummary) -> str:
    notes = [
        note for note in summary.notes if not note.startswith("Left out")
    ]  # as the answer says
    if summary.unscored_users:
        notes.append(unscored_note(summary.unscored_users, 20))
    if summary.also_trained_on:
        notes.append(f"The users of {summary.also_trained_on} were added to every training set.")
    return " ".join(notes)


def marked_if_inflated(parts: Iterable[Part], study: PeopleStudy) -> Iterator[Part]:
    """Each table and figure is also a file, which may travel without the page."""
    if not study.summary.is_inflated:
        yield from parts
        return
    for part in parts:
        if not isinstance(part, Table | Plot) or not part.shows_its_studys_scores:
            yield part
        elif isinstance(part, Plot):
            axes = part.figure.axes[0]
            axes.set_title(f"{axes.get_title()}\n(inflated: balanced support)".strip())
            yield part
        else:
            yield replace(part, cells=part.cells.assign(note="inflated"))
