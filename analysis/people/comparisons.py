"""Paired tests between methods, between studies, and between a study and its ablations."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import pandas as pd

from analysis.cells import Number, estimate, p_value
from analysis.pairing import PeopleFamily, difference, obstacle
from analysis.people.captions import metric_of, user_metric, user_title
from analysis.people.pairs import method_tests, tests_by
from analysis.store import PeopleStudy
from analysis.tables import Table, filled_columns
from trainables.core.summary import MethodResult
from trainables.labels.metric import Metric

TESTS = "Paired t-tests over users, with Holm's correction for this table."


def between_methods(study: PeopleStudy) -> Iterator[Table | str]:
    tests = method_tests(study.summary, study.tables["users"])
    yield from _test_table("comparisons", "Differences between methods", tests, study)


def between_studies(study: PeopleStudy, earlier: Sequence[PeopleStudy]) -> Iterator[Table | str]:
    """Test each method against itself in each earlier study or, if they share none, against all."""
    differences = {}
    for other in earlier:
        if reason := obstacle(study, other):
            yield f"Not paired with {other.title}: {reason}."
            continue
        ours, theirs = _modelled(study), _modelled(other)
        shared = [(name, name) for name in ours if name in theirs]
        for a, b in shared or product(ours, theirs):
            differences[a, f"{b} in {other.title}"] = difference(study, a, other, b)
    tests = tests_by(user_metric(study), differences)
    yield from _test_table("studies", "Against earlier studies", tests, study)


def ablations(family: PeopleFamily) -> Iterator[Table | str]:
    base, metric, differences = family.base, user_metric(family.base), {}
    rows: dict[tuple[str, str], dict[str, object]] = {}
    for changed, study in family.variants:
        if changed == "modalities":
            continue  # they have a table of their own
        change = f"{changed}={study.summary.changes[changed]}"
        mark = "inflated" if study.summary.is_inflated else ""
        for name, result in _modelled(study).items():
            key = f"{name} with {change}", name
            rows[key] = {
                "change": change,
                "method": name,
                f"held-out {metric_of(base).label}": estimate(result, mark),
            }
            if reason := obstacle(base, study):
                rows[key]["difference"] = f"not paired: {reason}"
            elif name in base.methods:
                differences[key] = difference(study, name, base, name)
    if not rows:
        return
    tests = tests_by(metric, differences)
    for test in tests.itertuples():
        rows[test.first, test.second] |= _test_cells(test)
    caption = f"Each row changes one thing, and is tuned afresh. {TESTS}"
    cells = filled_columns(list(rows.values()))
    yield Table("ablations", "Ablations", caption, cells, shows_its_studys_scores=False)
    if differences:
        yield in_words(tests, metric)


def _modelled(study: PeopleStudy) -> dict[str, MethodResult]:
    """Leave out the baselines that every study has."""
    return {name: study.methods[name] for name in study.summary.modelled}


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


def _test_table(
    name: str, title: str, tests: pd.DataFrame, study: PeopleStudy
) -> Iterator[Table | str]:
    if len(tests):
        rows = [{"first": t.first, "second": t.second} | _test_cells(t) for t in tests.itertuples()]
        caption = f"{user_title(study)}, first less second. {TESTS}"
        yield Table(name, title, caption, filled_columns(rows))
        yield in_words(tests, user_metric(study))


def _test_cells(test: Any) -> dict[str, object]:
    difference = Number(test.difference, "+.3f", (test.low, test.high))
    return {"difference": difference, "p": p_value(test.p)}
