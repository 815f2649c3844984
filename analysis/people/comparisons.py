"""Paired tests between methods, between studies, and between a study and its ablations."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, product
from typing import Any

import pandas as pd

from analysis.pairing import PeopleFamily, difference, obstacle
from analysis.people.captions import method_note, metric_of, user_metric, user_title
from analysis.statistics import paired_tests
from analysis.store import PeopleStudy
from analysis.tables import Table, filled_columns
from trainables.core.summary import with_interval
from trainables.labels.metric import Metric

TESTS = "Paired t-tests over users, with Holm's correction for this table."

Differences = Mapping[tuple[str, str], pd.Series]


def between_methods(study: PeopleStudy) -> Iterator[Table | str]:
    sign = metric_of(study).sign
    ranked = sorted(study.methods, key=lambda name: -sign * study.methods[name].score)
    pairs = list(combinations(ranked, 2))
    pairs += [(name, f"{name} (untuned)") for name in ranked if study.methods[name].untuned]
    differences = {(a, b): difference(study, a, study, b) for a, b in pairs}
    yield from _test_table("comparisons", "Differences between methods", differences, study)


def between_studies(study: PeopleStudy, earlier: Sequence[PeopleStudy]) -> Iterator[Table | str]:
    """Test each method against itself in each earlier study or, if they share none, against all."""
    differences = {}
    for other in earlier:
        if reason := obstacle(study, other):
            yield f"Not paired with {other.title}: {reason}."
            continue
        shared = [(name, name) for name in study.methods if name in other.methods]
        for a, b in shared or product(study.methods, other.methods):
            differences[a, f"{b} in {other.title}"] = difference(study, a, other, b)
    yield from _test_table("studies", "Against earlier studies", differences, study)


def ablations(family: PeopleFamily) -> Iterator[Table | str]:
    base, metric, rows, differences = family.base, user_metric(family.base), {}, {}
    for changed, study in family.variants:
        if changed == "modalities":
            continue  # they have a table of their own
        change = f"{changed}={study.summary.changes[changed]}"
        mark = " (inflated)" if study.summary.is_inflated else ""
        for name, result in study.methods.items():
            key = f"{name} with {change}", name
            rows[key] = {
                "change": change,
                "method": name,
                f"held-out {metric_of(base).label}": f"{result}{mark}",
            }
            if reason := obstacle(base, study):
                rows[key]["difference"] = f"not paired: {reason}"
            elif name in base.methods:
                differences[key] = difference(study, name, base, name)
    if not rows:
        return
    tests = _tests(differences, metric)
    for test in tests.itertuples():
        rows[test.first, test.second] |= _test_cells(test)
    caption = f"Each row changes one thing, and is tuned afresh. {TESTS} {method_note(base)}"
    cells = filled_columns(list(rows.values()))
    yield Table("ablations", "Ablations", caption, cells, shows_its_studys_scores=False)
    if differences:
        yield in_words(tests, metric)


def in_words(tests: pd.DataFrame, metric: Metric) -> str:
    wins: dict[str, list[str]] = {}
    for test in tests[tests["supported"]].itertuples():
        if metric.sign * test.difference > 0:
            wins.setdefault(test.first, []).append(test.second)
        else:
            wins.setdefault(test.second, []).append(test.first)
    if not wins:
        return "The data support none of these differences at the 5% level."
    claims = "; ".join(f"{winner} beats {', '.join(losers)}" for winner, losers in wins.items())
    rest = "" if tests["supported"].all() else " The other differences could be chance."
    return f"The data support, at the 5% level: {claims}.{rest}"


def _tests(differences: Differences, metric: Metric) -> pd.DataFrame:
    low, high = metric.bounds
    return paired_tests(differences, high - low)


def _test_table(
    name: str, title: str, differences: Differences, study: PeopleStudy
) -> Iterator[Table | str]:
    if differences:
        tests = _tests(differences, user_metric(study))
        rows = [{"first": t.first, "second": t.second} | _test_cells(t) for t in tests.itertuples()]
        caption = f"{user_title(study)}, first less second. {TESTS} {method_note(study)}"
        yield Table(name, title, caption, filled_columns(rows))
        yield in_words(tests, user_metric(study))


def _test_cells(test: Any) -> dict[str, str]:
    return {
        "difference": with_interval(test.difference, test.low, test.high, "+.3f"),
        "p": f"{test.p:.3f}" if test.p >= 0.001 else "< 0.001",
    }
