"""A per-user study's result in plain sentences."""

import pandas as pd

from analysis.exported import in_a_sentence
from analysis.people.pairs import method_tests
from trainables.core.names import listed
from trainables.core.summary import (
    ENSEMBLE,
    INFLATED,
    MEAN,
    PeopleSummary,
    untuned_name,
    with_interval,
)
from trainables.labels.kinds import KINDS
from trainables.labels.metrics import metric_titled

KIND_WORDS = {
    "binary": "yes or no",
    "graded": "graded",
    "classes": "one of several classes",
}


def people_answer(summary: PeopleSummary, users: pd.DataFrame) -> list[str]:
    sentences = [INFLATED] if summary.is_inflated else []
    sentences += [_question(summary), _against_chance(summary), _against_mean(summary)]
    if summary.found_something:
        tests = method_tests(summary, users)
        sentences += [_winner(summary, tests), _tuning(summary, tests)]
    return [sentence for sentence in (*sentences, in_a_sentence(summary)) if sentence]


def _question(summary: PeopleSummary) -> str:
    settings = summary.settings
    given = f"who have given {settings.support_size} labels"
    if settings.support == "rolling":
        given = "given their earlier labels"
    columns = listed(summary.columns) if summary.columns else f"{summary.features:,} inputs"
    left_out = [note for note in summary.notes if note.startswith("Left out")]
    return " ".join(
        [
            f"The study predicts {summary.label or 'the label'} "
            f"({KIND_WORDS[summary.label_kind]}) for new users {given}, from {columns}. "
            f"It has {summary.rows:,} rows from {summary.users:,} users.",
            *(left_out or (["No column was left out."] if summary.notes else [])),
        ]
    )


def _against_chance(summary: PeopleSummary) -> str:
    metric, result = metric_titled(summary.metric), summary.methods[summary.exported_name]
    score = f"its {summary.metric} on held-out users is {result}"
    if metric.per_user:
        verdict = "beats" if summary.found_something else "is no better than"
        sentence = f"The model {verdict} chance: {score}, where chance is {metric.chance:g}."
    elif summary.found_something:
        sentence = f"The model beats chance: {score}."
    else:
        sentence = (
            f"The features do no better than chance: the model's {score.removeprefix('its ')}."
        )
    if result.new_items:
        sentence += f" On items that nobody had rated, it is {result.new_items}."
    return sentence


def _against_mean(summary: PeopleSummary) -> str:
    result, metric = summary.methods[summary.exported_name], KINDS[summary.label_kind].error_metric
    if not result.over_mean:  # which format 1 lacks
        return ""
    low, high = result.over_mean.interval
    verdict = "beats" if low > 0 else "is worse than" if high < 0 else "does not clearly beat"
    ours, theirs = (own.pooled[metric.name].score for own in (result, summary.methods[MEAN]))
    lower = "" if metric.higher_is_better else " (lower is better)"
    return (
        f"It {verdict} {MEAN}, the baseline that gives each user their own average and uses no "
        f"feature: its {metric.label} is {ours:.3f} against {theirs:.3f}{lower}, a gain of "
        f"{with_interval(result.over_mean.score, low, high, '+.3f')}."
    )


def _winner(summary: PeopleSummary, tests: pd.DataFrame) -> str:
    sign = metric_titled(summary.metric).sign
    searched = [name for name, result in summary.methods.items() if result.trials]
    best, *others = sorted(searched, key=lambda name: -sign * summary.methods[name].score)
    if not others:
        return ""
    own = tests[(tests["first"] == best) & tests["second"].isin(others)]
    beaten = own["supported"] & (sign * own["difference"] > 0)
    score = f"{summary.methods[best].score:.3f}"
    if beaten.all():
        sentence = f"The best method is {best} ({score}), which beats {listed(others)}."
    else:
        sentence = (
            f"No method wins: {best} scores best ({score}), but ties with "
            f"{listed(own['second'][~beaten].tolist())}."
        )
    pair = tests[tests["first"].isin([best, ENSEMBLE]) & tests["second"].isin([best, ENSEMBLE])]
    test = pair.iloc[0]
    if not test["supported"]:
        return f"{sentence} The ensemble is level with it."
    is_ahead = (test["first"] == ENSEMBLE) == (sign * test["difference"] > 0)
    return f"{sentence} The ensemble is {'ahead of' if is_ahead else 'behind'} it."


def _tuning(summary: PeopleSummary, tests: pd.DataFrame) -> str:
    metric = metric_titled(summary.metric).for_one_user
    own = tests[tests["second"] == untuned_name(summary.exported_name)]
    if own.empty:
        return "No search was compared with its starting values."
    test, verdict = own.iloc[0], "made no clear difference"
    if test["supported"]:
        verdict = "helped" if metric.sign * test["difference"] > 0 else "hurt"
    elif test["low"] * test["high"] > 0:
        verdict += ", allowing for the number of comparisons"
    change = with_interval(test["difference"], test["low"], test["high"], "+.3f")
    return (
        f"Tuning {verdict}: it changed a user's {metric.label.removeprefix('pooled ')} by {change} "
        "on average, from what the starting values give."
    )
