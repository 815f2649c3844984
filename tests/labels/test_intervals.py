import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from trainables.labels.intervals import mean_interval, pooled_score
from trainables.labels.metrics import AUC, BALANCED_ACCURACY, BRIER, PEARSON


def test_an_interval_has_the_textbook_width():
    values = np.random.default_rng(0).normal(0.7, 0.1, 200)
    half = 1.96 * values.std() / 200**0.5
    assert mean_interval(values) == pytest.approx(
        (values.mean() - half, values.mean() + half), abs=1e-3
    )


@pytest.mark.parametrize("metric", [AUC, BALANCED_ACCURACY, BRIER], ids=lambda metric: metric.label)
def test_the_pooled_bootstrap_resamples_whole_users(metric):
    rng, sizes = np.random.default_rng(0), [30, 80, 45, 120, 60, 25, 90, 50]
    user = np.repeat(range(8), sizes)
    label = rng.random(len(user)) < rng.uniform(0.3, 0.7, 8)[user]
    skill = np.linspace(-1, 3, 8)[user]  # users differ, so rows are far from independent
    predictions = expit(skill * (2 * label - 1) + rng.normal(size=len(user)))

    def plain_interval(units):
        def score(drawn):
            rows = np.concatenate([units[k] for k in drawn])
            return metric.score(predictions[rows], label[rows])

        sample = np.arange(len(units))
        return stats.bootstrap(
            [sample], score, n_resamples=1000, method="percentile", rng=0
        ).confidence_interval

    ours = pooled_score(metric, predictions, label, user)
    assert ours.score == pytest.approx(metric.score(predictions, label))
    assert ours.interval == pytest.approx(
        plain_interval([np.flatnonzero(user == k) for k in range(8)])
    )
    assert np.ptp(ours.interval) > 2 * np.ptp(plain_interval(np.arange(len(user))[:, None]))


def test_a_pooled_score_that_rests_on_one_user_has_the_widest_interval():
    label, user = np.array([True, True, True, False]), np.array([0, 0, 1, 1])
    assert pooled_score(AUC, 1.0 * label, label, user).interval == (0, 1)
    assert pooled_score(PEARSON, 1.0 * label, label, 0 * user).interval == (-1, 1)
