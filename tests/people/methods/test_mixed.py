"""The mixed models, against a textbook Gaussian process and on planted personal tastes."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from own_tables import labelled, people, result, study, task_of

from trainables.models import load_model, predict
from trainables.people.mixed.likelihood import _likelihood_loss, learn_structure
from trainables.people.mixed.shared import fit_shared, whitener
from trainables.people.preprocessing.grouped import GroupedInputs

NEW_METHODS = "personal-gp,linear,trees,mean"


def structure_of(table, curved=True, **options):
    task = task_of(table, "personal-gp", **options)
    return learn_structure(task.splitter.outer("all", GroupedInputs).training, curved)


@pytest.mark.parametrize(("curved", "tolerance"), [(False, 0.005), (True, 0.03)])
def test_the_shared_function_is_a_textbook_process_mean(curved, tolerance):
    table, rng = labelled("graded"), np.random.default_rng(1)
    song = rng.integers(0, 90, len(table))
    table = table.assign(song=song, label=table["label"] + 40 * rng.normal(size=90)[song])
    structure = structure_of(table, curved, options={"item": "song"})
    data, noise = structure.data, structure.noise.noise()
    shared = replace(structure.shared.kernel(), level=torch.ones(()))
    personal = structure.personal.kernel()
    assert len(shared.same_code) == 1

    own = [personal(data.x[u], data.x[u]) + noise(data.order[u]) for u in data.users]
    signal = shared(data.x, data.x)
    expected = signal @ torch.linalg.solve(signal + torch.block_diag(*own), data.y)
    fitted = fit_shared(data, shared, whitener(data, personal, noise), 1.0, 0)
    np.testing.assert_allclose(fitted(data.x), expected, atol=tolerance)


def test_the_likelihoods_gradient_is_a_normal_distributions():
    generator = torch.Generator().manual_seed(0)
    root = torch.randn(5, 5, generator=generator, dtype=torch.float64, requires_grad=True)
    y = torch.randn(5, 1, generator=generator, dtype=torch.float64)

    def covariance():
        return root @ root.T + torch.eye(5)

    exact = -torch.distributions.MultivariateNormal(0 * y[:, 0], covariance()).log_prob(y[:, 0])
    gradients = [
        torch.autograd.grad(own, root)[0] for own in (_likelihood_loss(covariance(), y), exact)
    ]
    torch.testing.assert_close(*gradients)


def with_tastes(users=40, rows=30):
    """Nobody agrees on `a`, and `b` means nothing."""
    table, rng = people(users, rows)
    slope = np.repeat(rng.normal(size=users), rows)
    return table.assign(label=slope * table["a"] + 0.4 * rng.normal(size=len(table)))


def test_it_learns_in_which_feature_users_differ():
    first, second = structure_of(with_tastes(), curved=False).personal.kernel().slopes
    assert first > 3 * second


@pytest.mark.parametrize("method", ["personal-gp", "linear", "trees", "kernel-ridge", "metadacnn"])
def test_ten_labels_tell_any_method_what_a_user_cares_about(method, tmp_path):
    fixed = {"steps": 2} if method == "metadacnn" else {}
    assert result(tmp_path, with_tastes(), method, **fixed).score > 0.6


def test_without_personal_terms_trees_cannot_know(tmp_path):
    assert result(tmp_path, with_tastes(), "trees", personal=0).score < 0.2


def test_tastes_carry_a_liking_to_items_that_were_never_in_the_support(tmp_path):
    rng = np.random.default_rng(0)
    song = np.concatenate([rng.permutation(30) for _ in range(120)])
    camp = np.repeat(rng.normal(size=120), 30) * rng.choice([-1, 1], 30)[song]
    table = pd.DataFrame({"person": np.arange(3600) // 30, "song": [f"s{k}" for k in song]})
    table["label"] = camp + rng.normal(size=3600)
    without, having = (
        result(tmp_path / str(rank), table, "personal-gp", options={"item": "song"}, tastes=rank)
        for rank in (0, 1)
    )
    assert without.score < 0.1 < 0.35 < having.score


@pytest.mark.parametrize("kind", ["binary", "graded", "classes"])
@pytest.mark.parametrize("support", ["first", "rolling"])
def test_the_exported_model_gives_what_was_scored(kind, support, tmp_path):
    table = labelled(kind, users=14, rows=24).assign(song=lambda t: t.index * 7 % 71)
    table.loc[::9, "b"] = np.nan
    training, new = table[:288], table[288:]
    options = {"item": "song"}
    found = study(tmp_path, training, NEW_METHODS, new, options, support=support)
    told = new.groupby("person").head(10) if support == "first" else None
    predicted = predict(load_model(tmp_path), new, told).select_dtypes("number")
    scored = found.tables["test_predictions"][predicted.columns]
    np.testing.assert_allclose(predicted, scored, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    "case", ["only items", "no support", "one long user", "wide", "the fewest users"]
)
def test_odd_tables_run(case, tmp_path):
    table, rng, options = labelled("graded", users=8, rows=20), np.random.default_rng(0), {}
    if case == "only items":
        table = labelled("graded", rows=40).drop(columns=["a", "b"])
        options = {"options": {"item": "song"}}
        table["song"] = rng.integers(0, 80, len(table))
    elif case == "no support":
        options = {"support_size": 0}
    elif case == "one long user":
        table = pd.concat([table, labelled("graded", 1, 700, 1).assign(person="long")])
    elif case == "wide":
        table = table.join(pd.DataFrame(rng.normal(size=(160, 300))).add_prefix("x"))
    else:
        table = labelled("graded", users=4, rows=13)
    found = study(tmp_path, table, NEW_METHODS, trials=2, **options)
    assert [result.failed for result in found.summary.methods.values()] == [0] * 5
    assert np.isfinite(found.tables["predictions"]["prediction"]).all()


@pytest.mark.parametrize("kind", ["binary", "graded"])
def test_coin_flips_score_chance_and_nothing_is_recommended(kind, tmp_path):
    table = labelled(kind, users=40, rows=30).assign(song=lambda t: t.index * 7 % 101)
    table["label"] = np.random.default_rng(1).permutation(table["label"])
    found = study(tmp_path, table, "personal-gp,trees", None, {"item": "song"}, trials=4).summary
    chance, spread = (0.5, 0.05) if kind == "binary" else (0, 0.08)
    for own in found.methods.values():
        assert abs(own.score - chance) < spread
        assert not (own.beats_chance or own.recommended)
        assert own.over_mean is None or own.over_mean.interval[0] <= 0
