import math

import numpy as np
import pytest
import reference
import sklearn.svm
import torch

from search_spaces import load_space
from trainables.sentiment import trainer
from trainables.sentiment.method import Member, Support
from trainables.sentiment.methods import METHODS
from trainables.sentiment.methods.metadacnn import contrastive_loss
from trainables.sentiment.methods.neural import Meta, Neural, layers
from trainables.sentiment.network import initialise
from trainables.sentiment.pool import Person, build_pool
from trainables.sentiment.protocol import support_rows
from trainables.sentiment.settings import Settings
from trainables.sentiment.trainer import Adam, Step

NEURAL = [name for name, method in METHODS.items() if isinstance(method, Neural)]
HYPER = {
    "alpha": [0.3, 1e-5],
    "lambda": [0.7, 0.1],
    "tau": [0.05, 0.5],
    "smote_ratio": [0.6, 1.0],
    "beta": [1e-2, 1e-3],
    "weight_decay": [5.0, 0.0],
    "averaging": [0.9, 0.0],
}
CONFIGS = [{name: values[k] for name, values in HYPER.items()} | {"steps": 4} for k in (0, 1)]


def small_pool(dtype=np.float64, graded=True):
    """Users with 0, 1, 2, 5, 6 and many minority rows."""
    rng, people = np.random.default_rng(0), []
    for minority, rows in zip([0, 1, 2, 5, 6, 9, 13], [12, 15, 14, 19, 22, 27, 26], strict=True):
        label = rng.permutation(np.arange(rows) < minority) ^ (rows % 2 == 1)
        x = (rng.normal(size=(rows, 7)) + label[:, None]).astype(dtype)
        target = 0.6 * label + 0.4 * rng.random(rows) if graded else label.astype(float)
        people.append(Person(x, label, target, support_rows(label, "balanced", 10)))
    return build_pool(people, rng)


def plain_loss(name, w, pool, batch, config, critic):
    x = torch.tensor(pool.rows(1)[1])
    label, target = torch.tensor(pool.label).double(), torch.tensor(pool.target)
    if not isinstance(METHODS[name], Meta):
        used = batch.rank <= config["smote_ratio"]
        rows = (x[batch.left] + batch.share[:, None] * (x[batch.right] - x[batch.left]))[used]
        return reference.row_loss(
            name, w, rows, batch.target[used], batch.user[used], config, critic
        )
    users = []
    for number, (episode,) in enumerate(pool.episodes):
        synthetic = episode.synthetic[pool.rank[episode.synthetic] <= config["smote_ratio"]]
        s, q = episode.support, np.r_[episode.real, synthetic]
        users.append((x[s], label[s], x[q], label[q], target[q], number))
    return reference.meta_loss(name, w, users, config)


@pytest.mark.parametrize("name", NEURAL)
def test_gradients_equal_the_plain_reference(name):
    method, pool = METHODS[name], small_pool()
    weights = initialise(method.widths(pool), [1, 2], torch.float64, "cpu")
    hyper = {k: torch.tensor(v, dtype=torch.float64) for k, v in HYPER.items()}
    batch = next(method.batches(pool, np.random.default_rng(0), False))
    for update in set(method.updates()):
        loss = update.loss(Step(weights, hyper, torch.tensor(pool.x), batch))
        params = [p for part in update.parts for layer in weights[part] for p in layer]
        fused = torch.autograd.grad(loss.sum(), params)
        for k, config in enumerate(CONFIGS):
            own = {part: [[p[k] for p in layer] for layer in weights[part]] for part in weights}
            expected = plain_loss(name, own, pool, batch, config, "encoder" not in update.parts)
            torch.testing.assert_close(loss[k], expected, rtol=1e-10, atol=0)
            for ours, plain in zip(fused, torch.autograd.grad(expected, params), strict=True):
                assert plain[k].abs().max() > 0
                torch.testing.assert_close(ours[k], plain[k], rtol=1e-8, atol=1e-13)


def test_man_trains_its_discriminator_five_times_a_step():
    for name in ("man-l2", "man-nll"):
        parts = [update.parts for update in METHODS[name].updates()]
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


def fit(name, configs, seeds, pool=None):
    members = [Member(config, seed) for config, seed in zip(configs, seeds, strict=True)]
    *_, (_, state) = METHODS[name].fit(pool or small_pool(), members, 3, "cpu")
    return state


def configs_for(name):
    if name in NEURAL:
        return CONFIGS
    return [
        {"c": 1 + k, "gamma": 1 + k, "ridge": 1 + k, "smote_ratio": 0.5 + k / 2} for k in (0, 1)
    ]


@pytest.mark.parametrize("name", METHODS)
def test_a_member_does_not_depend_on_its_neighbours(name):
    configs, x = configs_for(name), torch.tensor(small_pool().x)
    together = METHODS[name].score(fit(name, configs, [1, 2]), x)
    for k, config in enumerate(configs):
        alone = METHODS[name].score(fit(name, [config], [k + 1]), x)
        torch.testing.assert_close(together[k], alone[0])
    assert not torch.allclose(together[0], together[1])


@pytest.mark.parametrize("name", ["maml", "metadacnn"])
def test_adapting_to_a_new_user_is_one_gradient_step(name):
    state, x = fit(name, CONFIGS[:1], [1]), torch.tensor(small_pool().x)
    support = Support(x[:4], torch.tensor([1.0, 0, 0, 1]).double())
    w = {
        part: [[p[0].clone().requires_grad_() for p in layer] for layer in layers(state, part)]
        for part in ("encoder", "classifier")
    }
    parts = list(w) if name == "maml" else ["classifier"]
    logits = reference.predict(reference.local_update(w, parts, support.x, support.label, 0.3), x)
    torch.testing.assert_close(METHODS[name].adapt(state, x, support)[0], logits.diff()[:, 0])
    nobody = METHODS[name].adapt(state, x, Support(x[:0], x[:0, 0]))
    torch.testing.assert_close(nobody, METHODS[name].score(state, x))


@pytest.mark.parametrize("name", ["maml", "metadann", "metadacnn"])
def test_padding_to_one_shape_for_a_cuda_graph_changes_no_loss(name):
    rng = np.random.default_rng(0)
    labels = [rng.random(rows) < 0.3 for rows in range(20, 200, 12)]
    people = [
        Person(rng.normal(size=(len(y), 7)), y, 1.0 * y, support_rows(y, "balanced", 10))
        for y in labels
    ]
    method, pool = METHODS[name], build_pool(people, rng)
    weights = initialise(method.widths(pool), [1, 2], torch.float64, "cpu")
    hyper = {k: torch.tensor(v, dtype=torch.float64) for k, v in HYPER.items()}
    tight, padded = (method.batches(pool, np.random.default_rng(1), s) for s in (False, True))
    shapes = set()
    for _ in range(4):
        batches = next(tight), next(padded)
        shapes.add(tuple(t.shape for t in batches[1].tensors(torch.float64).values()))
        losses = [method.loss(Step(weights, hyper, torch.tensor(pool.x), b)) for b in batches]
        torch.testing.assert_close(*losses)
    assert len(shapes) == 1


@pytest.mark.parametrize("name", ["dann", "maml", "metadacnn"])
def test_bf16_stays_near_float32_and_scores_stay_float32(name, monkeypatch):
    pool, scores = small_pool(np.float32), []
    for bf16 in (False, True):
        monkeypatch.setattr(trainer, "has_bf16", lambda device, bf16=bf16: bf16)
        scores.append(METHODS[name].score(fit(name, CONFIGS[1:], [1], pool), torch.tensor(pool.x)))
    assert scores[1].dtype == torch.float32
    assert 0 < (scores[0] - scores[1]).abs().mean() < 0.005


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", NEURAL)
def test_cuda_graphs_give_the_cpus_result(name):
    method, pool, x = METHODS[name], small_pool(), torch.tensor(small_pool().x)
    *_, (_, state) = method.fit(pool, [Member(c, 1) for c in CONFIGS], 3, "cuda")
    expected = method.score(fit(name, CONFIGS, [1, 1]), x)
    torch.testing.assert_close(method.score(state, x.cuda()).cpu(), expected)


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


def test_svc_in_the_paper_space_is_scikit_learns_default():
    space = load_space("sentiment", "paper", settings=Settings.model_fields, methods=["svc"])
    pool = small_pool(graded=False)
    state = fit("svc", [{name: p.value for name, p in space.methods["svc"].items()}], [0], pool)
    expected = sklearn.svm.SVC().fit(pool.rows(1)[1], pool.label).decision_function(pool.x)
    np.testing.assert_allclose(
        METHODS["svc"].score(state, torch.tensor(pool.x))[0], expected, atol=1e-3
    )
