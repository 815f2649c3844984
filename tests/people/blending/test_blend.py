"""Blending and its calibration, against values that were worked by hand."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from studies import small_task

from trainables.labels.kinds import Binary
from trainables.people.blending import personal
from trainables.people.blending.blend import Blend, Votes
from trainables.people.blending.history import running_mean
from trainables.people.blending.margins import Margins
from trainables.people.blending.personal import gather_supports
from trainables.people.blending.terms import PersonalTerms
from trainables.people.data.support import earlier_rows
from trainables.people.methods import METHODS
from trainables.people.mixed.kernels import Kernel
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.questions import Questions, UsersRows


def supports(x, support_x, known=None):
    """The kernel is a level of 1 and an RBF, and the noise is 3."""
    raw, one = np.vstack([x, support_x]).astype("f4"), torch.ones(())
    places, width = np.arange(len(raw)), raw.shape[1]
    unused = torch.zeros(width), torch.zeros(1 + width, 0), torch.zeros(0)
    terms = PersonalTerms(Preprocessor(), Kernel(one, one, torch.ones(width), *unused), 3.0)
    user = UsersRows(places[: len(x)], places[len(x) :], known)
    return gather_supports(Questions([user], raw, places >= 0, places), terms, 1)


# Two methods, each with its shared and its adapted score of two rows, and of one support row.
USER = Votes(
    scores=np.array([[[3.0, 6], [1, 2]], [[0, 3], [4, -2]]]),
    on_support=np.array([[1.0], [-2]]),
    supports=supports([[0], [100]], [[0]]),
)


def test_each_earlier_row_of_a_user_counts_half_as_much_as_the_next():
    # The third is (1/4 × 4 + 1/2 × 1 + 9) / (1/4 + 1/2 + 1).
    means = running_mean(np.array([[4.0, 1, 9, 7]]), np.array([0, 0, 0, 1]))
    assert means[0] == pytest.approx([4, 2, 6, 7])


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
    alone = replace(USER, alone=True)
    assert blend.predict(alone, Binary(1)) == pytest.approx(expit([3, 3.625 + 0.5]))


def test_a_support_rows_error_is_shared_by_near_rows_more_than_by_far_ones():
    # The kernel is 2 at no distance and 1 at a great one, and the ridge is 3.
    assert USER.supports.gain.toarray()[:, 0] == pytest.approx([2 / 5, 1 / 5])


@given(st.integers(0, 999))
def test_a_growing_support_gives_each_row_the_process_of_its_own_window(seed):
    rng = np.random.default_rng(seed)
    x, known = rng.normal(size=(14, 2)), earlier_rows(np.sort(rng.integers(0, 11, 14)))
    with mock.patch.object(personal, "WINDOW", 4):
        gain = supports(x, x, known).gain.toarray()
    for row, count in enumerate(known):
        first, expected = max((count - 1) // 4 * 4 - 4, 0), np.zeros(14)
        expected[first:count] = supports(x[[row]], x[first:count]).gain.toarray()[0]
        assert gain[row] == pytest.approx(expected)


def test_the_errors_so_far_are_those_before_each_row():
    terms = supports(np.zeros((3, 1)), np.zeros((3, 1)), np.arange(3)).so_far(np.array([4.0, 1, 9]))
    # The first error alone has a gain of 2/5. The level is shrunk by three rows of 0. Then come the
    # last error, and a mean that halves.
    np.testing.assert_allclose(terms[:4], [[0, 1.6, 1.6], [0, 4 / 4, 5 / 5], [0, 4, 1], [0, 4, 2]])


def test_margins_narrow_as_labels_come():
    margins = Margins((-4, 4), (-1, 1), shots=3, ends=(0, 9))
    # One label of three takes away (1/2) / (3/4) of the difference.
    assert margins.after(np.array([0, 1, 3, 50]))[1] == pytest.approx([4, 2, 1, 1])


def test_a_fitted_blend_has_the_right_slope_and_predicts_the_share_of_positives():
    task, rng = small_task(history=0, personal=0), np.random.default_rng(0)
    cohort, calibrator = task.protocol.cohort, task.splitter.calibrator("all", METHODS["svc"])
    votes = calibrator.votes(np.stack([100 + cohort.label + rng.normal(size=360)] * 2))
    blend = calibrator.fit(votes)
    # For classes that lie one deviation apart, the log-odds have a slope of 1.
    assert blend.weights == pytest.approx([1], abs=0.25)
    predictions = blend.predict(votes, task.protocol.kind)
    assert predictions[cohort.query].mean() == pytest.approx(cohort.label[cohort.query].mean())
