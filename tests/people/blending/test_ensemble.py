"""Blending and its calibration, against values that were worked by hand."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from studies import small_task

from trainables.labels.kinds import Binary
from trainables.people.blending.calibration import fit_blend, method_shares
from trainables.people.blending.ensemble import Blend, UserScores
from trainables.people.blending.history import running_mean
from trainables.people.blending.personal import support_gain

# Two methods, each with its shared and its adapted score of two rows, and of one support row.
USER = UserScores(
    scores=np.array([[[3.0, 6], [1, 2]], [[0, 3], [4, -2]]]),
    on_support=np.array([[[1.0], [9]], [[-2], [9]]]),
    support_label=np.array([True]),
    gain=np.array([[0.4], [0.2]]),
)


def test_each_earlier_row_counts_half_as_much_as_the_next():
    # The last is (1/4 × 4 + 1/2 × 1 + 9) / (1/4 + 1/2 + 1).
    assert running_mean(np.array([[4.0, 1, 9]]))[0] == pytest.approx([4, 2, 6])


def test_a_blend_of_two_methods():
    blend = Blend(weights=(1, 0.25), offset=-0.5, history=0, personal=0)
    # Only the adapted scores count: 1 + 4/4 - 1/2, and 2 - 2/4 - 1/2.
    assert blend.predict(USER, Binary(1)) == pytest.approx(expit([1.5, 1]))

    # The running means of the shared scores are (3, 5) and (0, 2). Half and half with the adapted
    # ones they give (2, 3.5) and (2, 0).
    blend = replace(blend, history=1)
    assert blend.predict(USER, Binary(1)) == pytest.approx(expit([2, 3]))

    # The support row's shared score is 1 - 2/4 - 1/2 = 0, so its label of 1 is an error of 1/2.
    blend = replace(blend, personal=5)
    assert blend.predict(USER, Binary(1)) == pytest.approx(expit([2 + 1, 3 + 0.5]))

    # Out of sequence, the second row's running means are its own 6 and 3, for (4, 0.5).
    alone = replace(USER, in_sequence=False)
    assert blend.predict(alone, Binary(1)) == pytest.approx(expit([3, 3.625 + 0.5]))


def test_a_support_rows_error_is_shared_by_near_rows_more_than_by_far_ones():
    # The kernel is 2 at no distance and 1 at a great one, and the ridge is 3.
    rows = np.array([[0.0], [100.0]], "f4")
    assert support_gain(rows, rows[:1])[:, 0] == pytest.approx([2 / 5, 1 / 5])


def test_methods_are_weighed_by_differences_within_users():
    # Within each user the label is 3 of the first column and 1 of the second. The third knows
    # only the users' levels, and the fourth points the wrong way.
    first, second = np.array([1.0, -1, 0, 0, 0, 0]), np.array([0.0, 0, 0, 1, -1, 0])
    user = np.repeat([0, 1], 3)
    label = 3 * first + second + 50 * user
    scores = np.c_[first, second, user, -first]
    assert method_shares(scores, label, user, np.ones(6, bool)) == pytest.approx([0.75, 0.25, 0, 0])
    assert method_shares(scores[:, 2:], label, user, np.ones(6, bool)).tolist() == [0.5, 0.5]


def test_a_fitted_blend_trusts_the_right_method_and_predicts_the_share_of_positives():
    protocol, rng = small_task(history=0, personal=0).protocol, np.random.default_rng(0)
    cohort, validation = protocol.cohort, []
    for user in cohort.own:
        label = cohort.label[cohort.rows(user)]
        by_method = np.array([-1.0 * label, 100 + label + rng.normal(size=36)])
        scores = np.stack([by_method, by_method], axis=1)
        validation.append(UserScores(scores, scores[..., :10], label[:10], np.zeros((36, 10))))
    blend = fit_blend(protocol, cohort.own, validation)
    # For classes that lie one deviation apart, the log-odds have a slope of 1.
    assert blend.weights == pytest.approx((0, 1), abs=0.25)
    predictions = np.concatenate([blend.predict(user, protocol.kind) for user in validation])
    assert predictions[cohort.query].mean() == pytest.approx(cohort.label[cohort.query].mean())
