import numpy as np
import pytest
import torch

from trainables.text.losses import regression_loss

PREDICTION, LABEL = torch.tensor([1.0, 4.0, -2.0, 9.0]), torch.tensor([2.0, 1.0, 1.0, 0.0])
PRESENT = torch.tensor([1.0, 1, 1, 0])


@pytest.mark.parametrize("gamma", [0, 1, 2, 5])
def test_the_papers_focal_factor_does_nothing(gamma):
    loss = regression_loss("focal-paper", PREDICTION, LABEL, PRESENT, gamma, 1)
    assert loss == regression_loss("mse", PREDICTION, LABEL, PRESENT, 0, 1) == pytest.approx(19 / 3)


def test_focal_is_mse_at_gamma_0_and_weighs_large_errors_above_it():
    assert regression_loss("focal", PREDICTION, LABEL, PRESENT, 0, 1) == pytest.approx(19 / 3)
    small, large = np.tanh(1 / 2) ** 2, np.tanh(3 / 2) ** 2  # 2·sigmoid(x) - 1 = tanh(x / 2)
    prediction = PREDICTION.clone().requires_grad_()
    loss = regression_loss("focal", prediction, LABEL, PRESENT, 2, 1)
    loss.backward()
    total = small + 2 * large
    assert loss.item() == pytest.approx((small + 18 * large) / total)
    assert prediction.grad[0].item() == pytest.approx(
        -2 * small / total
    )  # the weights are detached
