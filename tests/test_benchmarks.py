"""The peers do the same work as we do. Nothing here is timed."""

import numpy as np
import pytest
import torch
from small_sets import CONFIGS, plain_loss, small_set
from studies import small_task

from benchmarks.metadacnn import stock_fold
from benchmarks.stock.metadacnn import Model, Users
from benchmarks.stock.study import Job, score
from trainables.people.oversampling import oversample


@pytest.mark.parametrize("padded", [True, False])
def test_the_stock_metadacnn_has_the_papers_gradient(padded):
    data, config = oversample(small_set()), CONFIGS[0]
    torch.manual_seed(0)
    model = Model(7, config, padded, bf16=False).double()
    users = Users.oversampled(data, config["smote_ratio"], "cpu")
    weights = {
        part: [(layer.weight, layer.bias) for layer in layers[::2]]
        for part, layers in model.named_children()
    }
    losses = (
        model.loss(users, np.arange(len(data.episodes))),
        plain_loss("metadacnn", weights, data, None, config, False),
    )
    torch.testing.assert_close(*(torch.autograd.grad(v, list(model.parameters())) for v in losses))


def test_a_stock_trial_scores_as_ours_does():
    task = small_task(methods=["metadacnn"], steps=40)
    config = CONFIGS[0] | {"beta": 3e-3, "tau": 0.5, "lambda": 0.1, "steps": 40}
    (ours,) = task.evaluate(task.searches()[0], [config], [], "cpu")
    job = Job([stock_fold(task, k) for k in (0, 1)], {}, 2, {"padded": False, "bf16": False}, 1, 0)
    torch.manual_seed(0)
    assert 0.55 < score(config, job) == pytest.approx(ours.score, abs=0.06)
