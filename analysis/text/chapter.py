"""The report's chapter for a text study."""

from collections.abc import Iterator

from analysis.exported import members
from analysis.parts import Answer, Method, Part
from analysis.searches import search_plots
from analysis.store import TextStudy
from analysis.text import figures, tables
from analysis.text.answer import text_answer

TERMS = {
    "test texts": "Those that neither the training nor the search saw.",
    "trial": "One set of hyperparameters.",
    "inner score": "A trial's r on validation texts, which its model left out. The search chooses "
    "by it, so it is optimistic.",
    "[low, high]": "A 95% bootstrap interval over texts.",
}


def chapter(study: TextStudy) -> Iterator[Part]:
    summary = study.summary
    yield Answer(text_answer(summary))
    yield tables.scores(study)
    yield figures.predicted_against_true(study)
    yield from members(summary)
    yield from tables.effects(study)
    yield from tables.leak(study)
    if summary.settings.experiments == "all":
        yield tables.losses(study)
        yield from tables.validation_schemes(study)
    yield Method(tables.method_note(study), TERMS)
    yield (
        f"Translations into: {', '.join(summary.translated_into) or 'none'}. "
        "Left out of the search, because they would do nothing: "
        f"{', '.join(summary.not_searched) or 'none'}."
    )
    yield figures.training_labels(study)
    yield figures.training_languages(study)
    yield from search_plots(study, "% of the trial")
