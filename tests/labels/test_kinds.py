import numpy as np
import pytest
import torch
from scipy.special import logit

from trainables.labels.kinds import Binary, Graded


@pytest.mark.parametrize("kind", [Binary(1), Graded()])
def test_the_written_out_gradient_is_the_losss_and_vanishes_at_the_links_value(kind):
    scores = torch.tensor([-2.0, 0.3, 4.0], dtype=torch.float64, requires_grad=True)
    target = torch.tensor([1.0, 0.25, 0.0], dtype=torch.float64)
    kind.loss(scores, target).sum().backward()
    torch.testing.assert_close(kind.loss_gradient(scores, target), scores.grad)
    predicted = torch.from_numpy(kind.link(scores.detach().numpy()))
    torch.testing.assert_close(kind.loss_gradient(scores, predicted), torch.zeros_like(scores))


def test_calibration_of_two_levels_worked_by_hand():
    # A fifth of the rows at 1 are positive, and three fifths of those at 3. The line through
    # log(1/4) and log(3/2) has a slope of log(6) / 2.
    scores = np.repeat([1.0, 3.0], 10_000)
    label = np.r_[np.arange(10_000) < 2000, np.arange(10_000) < 6000]
    slope, offset = Binary(1).calibrate(scores, label)
    assert (slope, slope + offset) == pytest.approx((np.log(6) / 2, logit(0.2)), abs=2e-3)


def test_a_score_that_points_the_wrong_way_gets_two_standard_errors():
    # With 100 rows, half of them positive, and a variance of 1, the error is 1 / √(100 / 4).
    scores = np.repeat([-1.0, 1.0], 50)
    assert Binary(1).calibrate(scores, scores < 0) == pytest.approx((0.4, 0))
    assert Graded().calibrate(scores, 5 - scores) == pytest.approx((0.2, 5))


def test_a_graded_label_is_calibrated_by_its_line():
    scores = np.arange(100.0)
    assert Graded().calibrate(scores, 3 * scores - 7) == pytest.approx((3, -7))
