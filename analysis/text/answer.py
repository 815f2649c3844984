"""A text study's result in plain sentences."""

from analysis.exported import in_a_sentence
from analysis.people.answer import KIND_WORDS
from trainables.core.summary import ENSEMBLE, Score, TextSummary, used_test_texts, with_interval
from trainables.labels.kinds import KINDS
from trainables.labels.metrics import metric_labelled


def text_answer(summary: TextSummary) -> list[str]:
    sentences = [_question(summary), _against_chance(summary)]
    if summary.unlabelled_test_texts:
        sentences.append(used_test_texts(summary.unlabelled_test_texts))
    if summary.found_something and summary.exported_name == ENSEMBLE:
        alone = [f"{n} scores {own.score:.3f}" for n, own in summary.methods.items() if own.trials]
        sentences.append(f"Alone, {' and '.join(alone)}.")
    if summary.found_something and (head := summary.methods.get("head")) and head.over_untuned:
        sentences.append(_tuning(summary, head.over_untuned))
    return [*sentences, in_a_sentence(summary)]


def _question(summary: TextSummary) -> str:
    source = f"the column {summary.columns[0]}" if summary.columns else "a text"
    test = f"from {summary.test}" if summary.test else "that were set aside first"
    test = f"and {summary.test_rows:,} test texts {test}"
    if summary.folds > 1:
        test = f"each held out in one of {summary.folds} folds"
    return (
        f"The study predicts {summary.label or 'a label'} ({KIND_WORDS[summary.label_kind]}) from "
        f"{source} alone. It has {summary.rows:,} texts, {test}."
    )


def _against_chance(summary: TextSummary) -> str:
    metric, result = metric_labelled(summary.metric_label), summary.methods[summary.exported_name]
    verdict = "beats" if summary.found_something else "is not clearly better than"
    sentence = f"The model {verdict} chance: its {summary.metric} is {result}"
    if metric.chance is not None or not result.over_mean:
        return f"{sentence}, where chance, or always giving the mean, scores {metric.chance:g}."
    gain = with_interval(result.over_mean.score, *result.over_mean.interval, "+.3f")
    error = KINDS[summary.label_kind].error_metric.label
    return f"{sentence}. Over always giving the mean, it gains {gain} in {error}."


def _tuning(summary: TextSummary, gain: Score) -> str:
    low, high = gain.interval
    verdict = "helped" if low > 0 else "hurt" if high < 0 else "made no clear difference"
    return (
        f"Tuning the head {verdict}: over its starting values, it gains "
        f"{with_interval(gain.score, low, high, '+.3f')} in {summary.metric_label}."
    )
