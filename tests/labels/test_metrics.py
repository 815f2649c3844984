import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from trainables.errors import StudyError
from trainables.labels.kinds import Binary, Classes, Graded
from trainables.labels.metrics import AUC, MACRO_AUC, METRICS, PEARSON, SPEARMAN, find_metric

KINDS = Binary(1), Graded(), Classes((0, 1, 2))


def likeliest(p):
    return p >= 0.5 if p.ndim == 1 else p.argmax(0)


REFERENCES = {
    "auc": metrics.roc_auc_score,
    "macro_auc": lambda label, p: metrics.roc_auc_score(label, p.T, multi_class="ovr"),
    "r": lambda label, p: np.corrcoef(label, p)[0, 1],
    "spearman": lambda label, p: stats.spearmanr(label, p).statistic,
    "r2": metrics.r2_score,
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "accuracy": lambda label, p: metrics.accuracy_score(label, likeliest(p)),
    "balanced_accuracy": lambda label, p: metrics.balanced_accuracy_score(label, likeliest(p)),
    "brier": metrics.brier_score_loss,
    "log_loss": lambda label, p: metrics.log_loss(label, p.T),
}
PAIRS = [(k, m) for k in KINDS for m in (k.metric, *k.pooled_metrics, *k.other_metrics)]
every_pair = pytest.mark.parametrize(("kind", "metric"), PAIRS, ids=lambda thing: thing.name)


def test_a_report_knows_every_metric():
    assert {metric for _, metric in PAIRS} == set(METRICS)


@every_pair
@given(st.integers(0, 999))
def test_every_way_of_scoring_equals_the_reference(kind, metric, seed):
    rng, reference = np.random.default_rng(seed), REFERENCES[metric.name.removeprefix("pooled_")]
    label, group = kind.labels(np.arange(40) % 3), np.arange(40) % 2
    predictions = kind.link(rng.integers(-4, 5, (*kind.shape, 40)) / 2)  # with many ties
    assert metric.score(predictions, label) == pytest.approx(reference(label, predictions))

    copies = rng.integers(1, 2 if metric == SPEARMAN else 4, 40)  # whose ranks ignore weights
    rows = np.repeat(np.arange(40), copies)
    groups = [rows[rows % 2 == k] for k in (0, 1)]
    expected = [reference(label[own], predictions[..., own]) for own in groups]
    assert metric.scorer(predictions, label, group)(copies).value == pytest.approx(expected)


@every_pair
def test_its_direction_its_bounds_and_its_chance_level_are_true(kind, metric):
    rng = np.random.default_rng(0)
    label = kind.labels(rng.integers(0, 3, 20_000))
    guess = kind.encode(rng.permutation(label))
    low, high = metric.bounds_for(label)
    best = high if metric.higher_is_better else low
    assert metric.score(kind.encode(label), label) == pytest.approx(best, abs=1e-9)
    assert low < metric.score(guess, label) < high
    if metric.chance is not None:
        constant = 1e-6 * guess + kind.encode(label).mean(-1, keepdims=True)
        assert metric.score(constant, label) == pytest.approx(metric.chance, abs=0.02)


def test_a_user_is_scored_on_the_classes_that_they_used():
    probabilities = np.array([[0.5, 0.4, 0.1], [0.1, 0.2, 0.3], [0.4, 0.4, 0.6]])
    # Class 0 has an AUC of 1, and class 2 of 3/4. Nothing is of class 1.
    assert MACRO_AUC.score(probabilities, np.array([0, 2, 2])) == pytest.approx(0.875)


def test_constant_predictions_correlate_at_0_and_constant_labels_not_at_all():
    values, group = np.array([0.1, 0.1, 0.1, 1, 2, 4]), np.repeat([0, 1], 3)
    np.testing.assert_array_equal(PEARSON.by_group(values, values[::-1], group), [0, np.nan])


def test_a_metric_is_found_by_any_usual_name_among_those_of_its_kind():
    assert find_metric("AUC", [MACRO_AUC], "classes") == MACRO_AUC
    with pytest.raises(StudyError, match="kind is graded, so --metric takes r, spearman; not auc"):
        find_metric("auc", [PEARSON, SPEARMAN], "graded")


def test_a_group_with_one_label_has_no_auc():
    label, group = np.array([True, False, True, True]), np.array([0, 0, 1, 1])
    np.testing.assert_array_equal(AUC.by_group(np.arange(4.0), label, group), [0, np.nan])
