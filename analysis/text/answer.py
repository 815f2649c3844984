"""A text study's result in plain sentences."""

from analysis.exported import in_a_sentence
from trainables.core.summary import TextSummary


def text_answer(summary: TextSummary) -> list[str]:
    result = summary.methods[summary.exported_name]
    source = f"the column {summary.columns[0]}" if summary.columns else "a text"
    test = f"from {summary.test}" if summary.test else "that were set aside first"
    verdict = "beats" if summary.found_something else "is no better than"
    return [
        f"The study predicts {summary.label or 'a label'} from {source} alone. It has "
        f"{summary.rows:,} texts, and {summary.test_rows:,} test texts {test}.",
        f"The model {verdict} chance: its Pearson r on the test texts is {result}, where chance, "
        "or always giving the mean, scores 0.",
        in_a_sentence(summary),
    ]
