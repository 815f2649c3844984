"""The report's chapter for a text study."""

from collections.abc import Iterator

from analysis.exported import members
from analysis.parts import Answer, Method, Part
from analysis.searches import search_plots
from analysis.store import TextStudy
from analysis.text import figures, tables
from analysis.text.answer import text_answer
from analysis.text.effects import effects

TERMS = {
    "test texts": "Those that neither the training nor the search saw. With several folds, every "
    "text is one in turn.",
    "head": "A kernel regression on what a frozen encoder makes of each text.",
    "ratio": "Translations added for each text of a label band, from 1, the lowest, to 7.",
    "trial": "One set of hyperparameters.",
    "inner score": "A trial's score on validation texts, which its model left out. The search "
    "chooses by it, so it is optimistic.",
    "[low, high]": "A 95% bootstrap interval over texts, with related ones drawn together.",
}


def chapter(study: TextStudy) -> Iterator[Part]:
    summary = study.summary
    yield Answer(text_answer(summary))
    yield from tables.methods(study)
    yield tables.scores(study)
    yield figures.predicted_against_true(study)
    yield from members(summary)
    yield from effects(study)
    yield from tables.leak(study)
    if summary.settings.experiments == "all":
        yield tables.losses(study)
        yield from tables.validation_schemes(study)
    yield Method(tables.method_note(study), TERMS)
    if summary.translated_into:
        yield (
            f"Translations into: {', '.join(summary.translated_into)}. "
            "Left out of the search, because they would do nothing: "
            f"{', '.join(summary.not_searched) or 'none'}."
        )
    yield figures.training_labels(study)
    if len(summary.languages) > 1 or summary.translated_into:
        yield figures.training_languages(study)
    yield from search_plots(study, "% of the trial")
