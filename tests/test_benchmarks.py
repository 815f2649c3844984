"""The peers do the same work as we do. Nothing here is timed."""

import numpy as np
import pytest
import torch
from own_tables import labelled
from small_sets import CONFIGS, plain_loss, small_set
from studies import small_task

from benchmarks import portfolio
from benchmarks.peers import methods, texts
from benchmarks.peers.problem import Problem
from benchmarks.stock.metadacnn import Model, Users
from benchmarks.stock.study import curve, prepared
from trainables.datasets.demo_texts import demo_texts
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
    folds = [prepared(task, "fold-1", k) for k in (0, 1)]
    torch.manual_seed(0)
    ((_, score),) = curve(config, folds, 2, {"padded": False, "bf16": False})
    assert 0.55 < score == pytest.approx(ours.score, abs=0.06)


def rated(users=10, rows=24):
    table = labelled("graded", users, rows).rename(columns={"time": "order"})
    return table.assign(fold=table.index // rows % 5)


@pytest.mark.parametrize("peer", [methods.ridge, methods.mixed_model, methods.boosted_trees])
def test_a_peer_learns_and_never_sees_the_labels_that_score_it(peer, monkeypatch):
    monkeypatch.setattr(methods, "TREES", ((4, 10, 0.2), (4, 30, 0.1)))
    monkeypatch.setattr(methods, "cores", lambda: 1)
    problem = Problem(rated(), None)
    scored = problem.query & (problem.table["fold"] == 0)
    changed = Problem(problem.table.assign(label=problem.table["label"].mask(scored, 0)), None)
    before, after = peer(problem), peer(changed)
    assert problem.r(before, problem.query) > 0.5
    np.testing.assert_allclose(before[scored], after[scored])
    assert not np.allclose(before, after)


def test_a_portfolio_covers_tables_that_want_different_things():
    scores = np.array([[3, 2, 0, 1, 1], [3, 2, 1, 0, 0], [1, 2, 3, 0, 0.0]])
    assert portfolio.learn(scores)[:2] == [0, 2]


def test_the_text_peers_learn_a_planted_signal(tiny_encoder, monkeypatch):
    table = demo_texts(2400)[0].query("language == 'English'")
    training, test = table[:300], table[300:]
    monkeypatch.setattr(texts, "RATE", 5e-3)  # for an encoder that starts from nothing
    for predictions in (
        texts.tfidf_ridge(training["text"], training["label"], test["text"]),
        texts.stock_fine_tune(training["text"], training["label"], test["text"], tiny_encoder),
    ):
        assert np.corrcoef(predictions, test["label"])[0, 1] > 0.5
