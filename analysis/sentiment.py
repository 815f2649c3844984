"""The report's chapter for a per-user study."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis import sentiment_figures as figures
from analysis import sentiment_tables as tables
from analysis.figures import Plot
from analysis.pairing import Family
from analysis.searches import search_plots
from analysis.store import INFLATED, Study
from analysis.tables import Table


def chapter(family: Family, earlier: Sequence[Study]) -> Iterator[Table | Plot | str]:
    if family.base.inflated:
        yield INFLATED
        yield from map(_marked, _parts(family, earlier))
    else:
        yield from _parts(family, earlier)


def _marked(part: Table | Plot | str) -> Table | Plot | str:
    """Each table and figure is also a file, which may travel without the page."""
    if isinstance(part, Plot) and part.name not in ("figure-1", "figure-3"):  # which show no score
        axes = part.figure.axes[0]
        axes.set_title(f"{axes.get_title()}\n(inflated: balanced support)".strip())
    elif isinstance(part, Table) and part.name != "ablations":  # which marks each of its studies
        return replace(part, cells=part.cells.assign(note="inflated"))
    return part


def _parts(family: Family, earlier: Sequence[Study]) -> Iterator[Table | Plot | str]:
    study, summary = family.base, family.base.summary
    about = f"{summary['rows']:,} rows from {summary['users']} users, "
    about += f"with {summary['features']:,} inputs."
    if unscored := summary["unscored_users"]:
        named = ", ".join(unscored[:20])
        about += f" Not scored, having one class in the query ({len(unscored)}): {named}."
    if summary["sister"]:
        about += f" The users of {summary['sister']} were added to every training set."
    elif summary["settings"]["sister"]:
        about += " No sister corpus was used."
    yield about
    if notes := summary.get("notes"):
        yield " ".join(notes)
    yield tables.results(study)
    yield figures.scores(study)
    yield from tables.between_methods(study)
    yield from tables.between_studies(study, earlier)
    yield tables.by_fold(study)
    yield from tables.by_modality(family)
    yield from tables.ablations(family)
    yield from figures.support_size(family)
    yield tables.pooled(study)
    yield from figures.neighbours(study)
    yield figures.balance(study)
    yield figures.optimism(study)
    yield from search_plots(study, tables.method_note(study))
    yield tables.by_user(study)
