import numpy as np
import pytest
import torch

from trainables.labels.kinds import Binary, Classes, Graded
from trainables.text.losses import text_loss

PREDICTION, LABEL = torch.tensor([1.0, 4.0, -2.0, 9.0]), torch.tensor([2.0, 1.0, 1.0, 0.0])
PRESENT = torch.tensor([1.0, 1, 1, 0])


def regression_loss(name, prediction, label, *rest):
    return text_loss(name, Graded(), prediction[None], label[None], *rest)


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


def test_other_labels_get_their_cross_entropy():
    scores = torch.tensor([[0.0, 2, -1, 9], [1, 0, 0, 0], [0, 0, 3, 0]])
    label = torch.tensor([1, 0, 2, 1])
    loss = text_loss(
        "focal", Classes(("a", "b", "c")), scores, torch.eye(3)[:, label], PRESENT, 0, 1
    )
    assert loss == pytest.approx(torch.nn.functional.cross_entropy(scores.T[:3], label[:3]).item())
    loss = text_loss("mse", Binary(1), scores[:1], torch.tensor([[1.0, 1, 0, 0]]), PRESENT, 0, 1)
    assert loss == pytest.approx(np.log1p(np.exp([0, -2, -1])).mean())
