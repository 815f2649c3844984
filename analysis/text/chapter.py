"""The report's chapter for a text study."""

from collections.abc import Iterator

from analysis.parts import Part
from analysis.searches import search_plots
from analysis.store import TextStudy
from analysis.text import figures, tables


def chapter(study: TextStudy) -> Iterator[Part]:
    summary = study.summary
    test = f"from {summary.test}" if summary.test else "set aside from them first"
    yield (
        f"{summary.rows:,} texts, and {summary.test_rows:,} test texts {test}. "
        f"Translations into: {', '.join(summary.translated_into) or 'none'}. "
        "Left out of the search, because they would do nothing: "
        f"{', '.join(summary.not_searched) or 'none'}."
    )
    yield tables.scores(study)
    yield figures.predicted_against_true(study)
    yield from tables.effects(study)
    yield from tables.leak(study)
    if summary.settings.experiments == "all":
        yield tables.losses(study)
        yield from tables.validation_schemes(study)
    yield figures.training_labels(study)
    yield figures.training_languages(study)
    yield from search_plots(study, "% of the trial", tables.method_note(study))
