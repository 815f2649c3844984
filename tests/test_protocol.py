from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn import metrics
from studies import findings, small_task

from trainables.search.task import Search
from trainables.search.waves import propose
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.methods import METHODS, kernel_ridge
from trainables.sentiment.oversampling import smote
from trainables.sentiment.pool import EPISODE_ROWS, Person, build_pool
from trainables.sentiment.protocol import support_rows
from trainables.sentiment.scoring import auc, pooled_scores

BOTH = ("metadacnn", "kernel-ridge")


def test_test_labels_change_neither_a_folds_selection_nor_its_predictions(tmp_path):
    corpus, options = demo_corpus(10, 36), {"methods": BOTH, "support": "first", "steps": 6}
    task = small_task(corpus, **options)
    rows = task.cohort.rows_of(task.folds["fold-1"])
    rating, observers = corpus.rating.copy(), corpus.observers.copy()
    query = rows[task.cohort.query[rows]]
    rating[query], observers[rows] = 9 - rating[query], -observers[rows]
    before = findings(task, tmp_path / "a", 3)
    flipped = replace(corpus, rating=rating, observers=observers)
    after = findings(small_task(flipped, **options), tmp_path / "b", 3)
    for name in (*BOTH, "ensemble"):
        old, new = (found.tables["predictions"][name].to_numpy() for found in (before, after))
        np.testing.assert_array_equal(old[rows], new[rows])
        assert not np.allclose(np.delete(old, rows), np.delete(new, rows))  # others trained on them
        old, new = (found.summary["methods"][name]["selected"][0] for found in (before, after))
        assert old == new


def test_a_prediction_uses_no_later_exchange_of_its_user(tmp_path):
    corpus, options = demo_corpus(10, 36), {"methods": BOTH, "support": "first", "steps": 4}
    inputs = corpus.inputs.copy()
    inputs.iloc[20:36] *= -3
    before, after = (
        findings(small_task(c, **options), tmp_path / name, 1).tables["predictions"]["ensemble"]
        for name, c in (("a", corpus), ("b", replace(corpus, inputs=inputs)))
    )
    np.testing.assert_allclose(before[:20], after[:20], atol=1e-6)
    assert not np.allclose(before[20:36], after[20:36], atol=1e-2)


@pytest.mark.parametrize("support", ["balanced", "first"])
def test_shuffled_labels_score_chance(tmp_path, support):
    corpus = demo_corpus(24, 60)
    shuffled = np.random.default_rng(0).permuted(corpus.rating.reshape(24, 60), axis=1).ravel()
    task = small_task(replace(corpus, rating=shuffled), BOTH, steps=8, support=support, observers=0)
    for found in findings(task, tmp_path).summary["methods"].values():
        assert abs(found["score"] - 0.5) < 0.06


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_the_planted_signal(method):
    task = small_task(methods=[method], **({"steps": 15} if METHODS[method].seeded else {}))
    config = propose(task.space.methods[method], [], 2, "seed")[1]
    assert task.evaluate(Search(method, "all"), [config], [], "cpu")[0].score > 0.65


def test_kernel_ridge_on_landmarks_is_near_the_exact_fit(monkeypatch):
    task, configs = small_task(demo_corpus(20, 60)), [{"gamma": 0.3, "ridge": 2}]
    (exact,) = task.evaluate(Search("kernel-ridge", "all"), configs, [], "cpu")
    monkeypatch.setattr(kernel_ridge, "EXACT_ROWS", 300)
    monkeypatch.setattr(kernel_ridge, "LANDMARKS", 200)
    (near,) = task.evaluate(Search("kernel-ridge", "all"), configs, [], "cpu")
    assert 0.95 < np.corrcoef(exact.predictions[0], near.predictions[0])[0, 1] < 0.9999
    assert near.score == pytest.approx(exact.score, abs=0.01)


def test_a_diverged_configuration_fails_alone():
    task, search = small_task(methods=["metadacnn"], steps=4), Search("metadacnn", "all")
    sound = propose(task.space.methods["metadacnn"], [], 2, "seed")[1]
    wild, neighbour = task.evaluate(
        search, [sound | {"beta": 1e30, "weight_decay": 0}, sound], [], "cpu"
    )
    assert (wild.state, wild.reason) == ("failed", "diverged: scores were not finite at step 4")
    assert neighbour.score == pytest.approx(
        task.evaluate(search, [sound], [], "cpu")[0].score, abs=2e-3
    )


def test_global_random_state_plays_no_part():
    found = []
    for disturbance in (1, 2):
        torch.manual_seed(disturbance)
        np.random.seed(disturbance)  # noqa: NPY002
        task = small_task(methods=["metadacnn"], steps=2, components=8)
        configs = propose(task.space.methods["metadacnn"], [], 1, "seed")
        found.append(task.evaluate(Search("metadacnn", "all"), configs, [], "cpu")[0].predictions)
    np.testing.assert_array_equal(*found)


def test_a_user_with_one_class_is_named_and_not_scored(tmp_path):
    corpus = demo_corpus(10, 36)
    corpus.rating[:36] = 1
    found = findings(small_task(corpus), tmp_path)
    assert (found.summary["scored_users"], found.summary["unscored_users"]) == (
        9,
        ["synthetic-001"],
    )
    per_user = found.tables["users"]["kernel-ridge"]
    assert found.summary["methods"]["kernel-ridge"]["score"] == pytest.approx(per_user[1:].mean())


def test_an_absurd_value_does_not_flatten_its_column():
    corpus = demo_corpus(10, 36)
    corpus.inputs.iloc[3, 0] = 1e16
    cohort = small_task(corpus, space="paper").cohort
    column = cohort.training_side(cohort.own, 0)[1].x[:, 0]
    assert np.corrcoef(np.delete(column, 3), corpus.inputs.iloc[:, 0].drop(3))[0, 1] > 0.9


@pytest.mark.parametrize(
    ("minority", "shots"), [(0, 0), (1, 0), (2, 1), (5, 2), (6, 3), (10, 5), (14, 5)]
)
def test_balanced_support_takes_five_of_a_class_or_half_of_it(minority, shots):
    label = np.arange(40) >= 40 - minority
    expected = [*range(5), *range(40 - minority, 40 - minority + shots)]
    assert support_rows(label, "balanced", 10).tolist() == expected
    assert support_rows(label, "first", 10).tolist() == list(range(10))


@given(st.integers(2, 12), st.integers(0, 99))
def test_the_recipe_gives_imbalanced_learns_rows(minority, seed):
    x, label = (
        np.random.default_rng(seed).normal(size=(30, 5)),
        (np.arange(30) < minority).astype(int),
    )
    recipe = smote(x, label, seed)
    ours = x[recipe.left] + recipe.share[:, None] * (x[recipe.right] - x[recipe.left])
    stock, _ = SMOTE(k_neighbors=min(5, minority - 1), random_state=seed).fit_resample(x, label)
    np.testing.assert_allclose(ours, stock[30:], atol=1e-12)


@given(st.lists(st.tuples(st.integers(1, 300), st.floats(0, 1)), min_size=1, max_size=3))
def test_episodes_hold_each_query_row_once_and_mix_only_their_own(users):
    rng = np.random.default_rng(0)
    labels = [rng.random(rows) < share for rows, share in users]
    people = [
        Person(rng.normal(size=(len(y), 3)), y, 1.0 * y, support_rows(y, "balanced", 10))
        for y in labels
    ]
    pool = build_pool(people, rng)
    for user, episodes in enumerate(pool.episodes):
        rows = np.concatenate([episodes[0].support, *(episode.real for episode in episodes)])
        assert sorted(rows) == np.flatnonzero(pool.user[: len(pool.x)] == user).tolist()
        for episode in episodes:
            assert len(episode.real) <= EPISODE_ROWS
            assert {*pool.left[episode.synthetic], *pool.right[episode.synthetic]} <= set(
                episode.real
            )
            if len(episode.synthetic):
                assert pool.label[np.r_[episode.real, episode.synthetic]].mean() == 0.5


@given(st.integers(0, 999))
def test_scores_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    label, p = rng.permutation(40) < 15, rng.integers(0, 9, 40) / 8
    pooled = pooled_scores(p, label, np.zeros(40, int))
    assert auc(p, label) == pytest.approx(metrics.roc_auc_score(label, p)) == pooled["pooled_auc"]
    assert pooled["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(label, p >= 0.5)
    )
    assert pooled["brier"] == pytest.approx(metrics.brier_score_loss(label, p))
