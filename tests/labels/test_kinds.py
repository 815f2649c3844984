import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logit

from trainables.labels.kinds import Binary, Classes, Graded


@pytest.mark.parametrize("kind", [Binary(1), Graded(), Classes(("a", "b", "c"))])
def test_the_written_out_gradient_is_the_losss_and_vanishes_at_the_links_value(kind):
    logits = torch.tensor(np.random.default_rng(0).normal(size=(1, 4, kind.sides)))
    target = torch.tensor(kind.link(np.random.default_rng(1).normal(size=(*kind.shape, 4))))
    kind.loss(kind.from_logits(logits.requires_grad_()), target).sum().backward()
    torch.testing.assert_close(kind.logit_gradient(logits, target), logits.grad)
    predicted = torch.from_numpy(kind.link(kind.from_logits(logits).detach().numpy()[0]))
    torch.testing.assert_close(kind.logit_gradient(logits, predicted), torch.zeros_like(logits))


@pytest.mark.parametrize("kind", [Binary(1), Graded(), Classes(("a", "b", "c"))])
@given(unit=st.floats(0.01, 100))
def test_calibrated_predictions_do_not_depend_on_the_unit_of_the_scores(kind, unit):
    rng = np.random.default_rng(0)
    label = kind.labels(rng.integers(3, size=200))
    scores = kind.encode(label) + rng.normal(size=(*kind.shape, 200))

    def predictions(own):
        slope, offset = kind.calibrate(own, label)
        return kind.link(slope * own + np.array(offset)[..., None])

    np.testing.assert_allclose(predictions(unit * scores), predictions(scores), atol=1e-3)


def test_classes_get_back_the_slope_and_the_offsets_that_they_were_drawn_with():
    rng, kind = np.random.default_rng(0), Classes(("a", "b", "c", "never"))
    scores = 100 + rng.normal(size=(4, 20_000))
    drawn = 1.5 * scores[:3] + np.c_[[0, 1, -1]] + rng.gumbel(size=(3, 20_000))
    slope, offset = kind.calibrate(scores, drawn.argmax(0))
    assert (slope, *np.subtract(offset[1:3], offset[0])) == pytest.approx((1.5, 1, -1), abs=0.06)
    assert 0 < kind.link(slope * scores + np.c_[list(offset)])[3].mean() < 1e-3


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
