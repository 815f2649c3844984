"""Paired tests between the methods of one study. Its answer and its table rest on the same ones."""

from collections.abc import Mapping
from itertools import combinations

import pandas as pd

from analysis.statistics import paired_tests
from trainables.core.summary import PeopleSummary, untuned_name
from trainables.labels.metric import Metric
from trainables.labels.metrics import metric_titled

Differences = Mapping[tuple[str, str], pd.Series]


def tests_by(metric: Metric, differences: Differences) -> pd.DataFrame:
    low, high = metric.bounds
    return paired_tests(differences, high - low)


def method_tests(summary: PeopleSummary, users: pd.DataFrame) -> pd.DataFrame:
    """Test each method against each that scores worse, and against its own trial 0."""
    metric, methods = metric_titled(summary.metric), summary.methods
    ranked = sorted(methods, key=lambda name: -metric.sign * methods[name].score)
    pairs = list(combinations(ranked, 2))
    pairs += [(name, untuned_name(name)) for name in ranked if methods[name].untuned]
    differences = {(a, b): users[a].astype(float) - users[b].astype(float) for a, b in pairs}
    return tests_by(metric.for_one_user, differences)
