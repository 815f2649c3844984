import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from trainables.labels.metrics import AUC, BALANCED_ACCURACY, BRIER, METRICS, PEARSON

REFERENCES = {
    AUC: metrics.roc_auc_score,
    BALANCED_ACCURACY: lambda label, p: metrics.balanced_accuracy_score(label, p >= 0.5),
    BRIER: metrics.brier_score_loss,
    PEARSON: lambda label, p: np.corrcoef(label, p)[0, 1],
}


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.label)
@given(st.integers(0, 999))
def test_every_way_of_scoring_equals_the_reference(metric, seed):
    rng, reference = np.random.default_rng(seed), REFERENCES[metric]
    label, group = np.arange(40) < 16, np.arange(40) % 2
    models = rng.integers(0, 9, (3, 40)) / 8  # with many ties
    assert metric.score(models, label) == pytest.approx([reference(label, p) for p in models])

    copies = rng.integers(1, 4, 40)
    rows = np.repeat(np.arange(40), copies)
    expected = [
        reference(label[own], models[0, own]) for own in (rows[rows % 2 == k] for k in (0, 1))
    ]
    assert metric.scorer(models[0], label, group)(copies).value == pytest.approx(expected)


@pytest.mark.parametrize("metric", METRICS, ids=lambda metric: metric.label)
def test_its_direction_its_bounds_and_its_chance_level_are_true(metric):
    rng = np.random.default_rng(0)
    label = rng.random(20_000) < 0.3
    right, wrong = metric.score(np.array([1.0 * label, 1.0 - label]), label)
    assert (wrong, right)[:: metric.sign] == pytest.approx(metric.bounds)
    if metric.chance is not None:
        assert metric.score(rng.random(len(label)), label) == pytest.approx(metric.chance, abs=0.02)


def test_a_group_with_one_label_has_no_auc():
    label, group = np.array([True, False, True, True]), np.array([0, 0, 1, 1])
    np.testing.assert_array_equal(AUC.by_group(np.arange(4.0), label, group), [0, np.nan])
