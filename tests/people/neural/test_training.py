import math

import numpy as np
import pytest
import reference
import torch
from small_sets import CONFIGS, HYPER, KIND, fit, plain_loss, small_set, training_set

from trainables.people.method import Member
from trainables.people.methods import METHODS
from trainables.people.neural import batches, trainer
from trainables.people.neural.base import Neural
from trainables.people.neural.metadacnn import contrastive_loss
from trainables.people.neural.network import initialise
from trainables.people.neural.trainer import Adam, Step
from trainables.people.oversampling import oversample
from trainables.people.rows import Support

NEURAL = [name for name, method in METHODS.items() if isinstance(method, Neural)]


@pytest.mark.parametrize("name", NEURAL)
@pytest.mark.parametrize("widest_to_mix", [0, 1000])
def test_gradients_equal_the_plain_reference(name, widest_to_mix, monkeypatch):
    monkeypatch.setattr(batches, "WIDEST_TO_MIX", widest_to_mix)
    method, data = METHODS[name], oversample(small_set())
    weights = initialise(method.widths(data), [1, 2], torch.float64, "cpu")
    hyper = {k: torch.tensor(v, dtype=torch.float64) for k, v in HYPER.items()}
    batch = next(method.batches(data, np.random.default_rng(0), False))
    for update in set(method.updates(2)):
        loss = update.loss(Step(weights, hyper, torch.tensor(data.x), batch, KIND))
        params = [p for part in update.parts for layer in weights[part] for p in layer]
        fused = torch.autograd.grad(loss.sum(), params)
        for k, config in enumerate(CONFIGS):
            own = {part: [[p[k] for p in layer] for layer in weights[part]] for part in weights}
            expected = plain_loss(name, own, data, batch, config, "encoder" not in update.parts)
            torch.testing.assert_close(loss[k], expected, rtol=1e-10, atol=0)
            for ours, plain in zip(fused, torch.autograd.grad(expected, params), strict=True):
                assert plain[k].abs().max() > 0
                torch.testing.assert_close(ours[k], plain[k], rtol=1e-8, atol=1e-13)


def test_man_trains_its_discriminator_five_times_a_step():
    for name in ("man-l2", "man-nll"):
        parts = [update.parts for update in METHODS[name].updates(2)]
        assert parts == [("discriminator",)] * 5 + [("encoder", "classifier")]


def test_contrastive_loss_of_a_case_worked_by_hand():
    # One class. User A has east and north, user B east and west; τ = 1/2.
    # A against B: both denominators are e^0, and the cosines 1, -1, 0, 0 sum to 0: the loss is 0.
    # B against A: both denominators are e^-2, and the cosines sum to 0 again: the loss is -2.
    e = torch.zeros(1, 2, 2, 2, 2)
    e[0, :, 1] = torch.tensor([[[1.0, 0], [0, 1]], [[1, 0], [-1, 0]]])
    weight = e.norm(dim=-1)
    assert contrastive_loss(e, weight, torch.tensor([0.5])).item() == pytest.approx(-1)
    # With B's west turned to north, denominators are 1 and the cosines average 1/2 both ways.
    e[0, 1, 1, 1] = torch.tensor([0.0, 1])
    assert contrastive_loss(e, weight, torch.tensor([0.25])).item() == pytest.approx(-2)


@pytest.mark.parametrize("name", ["maml", "metadacnn"])
def test_adapting_to_a_new_user_is_one_gradient_step(name):
    networks, rows = fit(name, CONFIGS[:1], [1]), small_set().rows
    x, label = torch.tensor(rows.x), np.array([1.0, 0, 0, 1])
    w = {
        part: [[p[0].clone().requires_grad_() for p in layer] for layer in networks.layers(part)]
        for part in ("encoder", "classifier")
    }
    parts = list(w) if name == "maml" else ["classifier"]
    logits = reference.predict(reference.local_update(w, parts, x[:4], torch.tensor(label), 0.3), x)
    adapted = networks.adapt(rows, Support(rows[:4], label))
    np.testing.assert_allclose(adapted[0], logits.diff()[:, 0].detach())
    nobody = networks.adapt(rows, Support(rows[:0], label[:0]))
    np.testing.assert_allclose(nobody, networks.score(rows))


@pytest.mark.parametrize("name", ["maml", "metadann", "metadacnn"])
def test_padding_to_one_shape_for_a_cuda_graph_changes_no_loss(name):
    rng = np.random.default_rng(0)
    labels = [rng.random(rows) < 0.3 for rows in range(20, 200, 12)]
    x = rng.normal(size=(sum(map(len, labels)), 7))
    method, data = METHODS[name], oversample(training_set(x, labels))
    weights = initialise(method.widths(data), [1, 2], torch.float64, "cpu")
    hyper = {k: torch.tensor(v, dtype=torch.float64) for k, v in HYPER.items()}
    tight, padded = (method.batches(data, np.random.default_rng(1), s) for s in (False, True))
    shapes = set()
    for _ in range(4):
        both = next(tight), next(padded)
        shapes.add(tuple(t.shape for t in both[1].tensors(torch.float64).values()))
        losses = [method.loss(Step(weights, hyper, torch.tensor(data.x), b, KIND)) for b in both]
        torch.testing.assert_close(*losses)
    assert len(shapes) == 1


@pytest.mark.parametrize("name", ["dann", "maml", "metadacnn"])
def test_bf16_stays_near_float32_and_scores_stay_float32(name, monkeypatch):
    training, scores = small_set(np.float32), []
    for bf16 in (False, True):
        monkeypatch.setattr(trainer, "has_bf16", lambda device, bf16=bf16: bf16)
        scores.append(fit(name, CONFIGS[1:], [1], training).score(training.rows))
    assert scores[1].dtype == np.float32
    assert 0 < np.abs(scores[0] - scores[1]).mean() < 0.005


@pytest.mark.gpu
@pytest.mark.parametrize("name", NEURAL)
def test_cuda_graphs_give_the_cpus_result(name):
    training = small_set()
    *_, networks = METHODS[name].fit(training, [Member(c, 1) for c in CONFIGS], 3, "cuda")
    expected = fit(name, CONFIGS, [1, 1]).score(training.rows)
    np.testing.assert_allclose(networks.score(training.rows), expected, atol=1e-7)


def test_adam_equals_torchs_for_each_member():
    hyper = {k: torch.tensor(v, dtype=torch.float64) for k, v in HYPER.items()}
    grads = torch.randn(6, 2, 5, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    ours = Adam([torch.ones(2, 5, dtype=torch.float64)], hyper)
    for grad in grads:
        ours.step([grad])
    for k, config in enumerate(CONFIGS):
        p, rate, path = torch.ones(5, dtype=torch.float64), config["beta"], []
        decay = (1 - math.exp(-rate * config["weight_decay"])) / rate
        stock = torch.optim.AdamW([p], rate, weight_decay=decay)
        for grad in grads:
            p.grad = grad[k]
            stock.step()
            path.append(p.clone())
        memory = config["averaging"] ** torch.arange(5.0, -1, -1, dtype=torch.float64)
        torch.testing.assert_close(ours.params[0][k], p)
        torch.testing.assert_close(ours.averages[0][k], memory @ torch.stack(path) / memory.sum())
