import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE
from sklearn import metrics
from studies import findings, small_task

from search_spaces import Parameter
from trainables.search.task import Search
from trainables.search.waves import propose
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.method import Member
from trainables.sentiment.methods import METHODS, kernel_ridge
from trainables.sentiment.oversampling import smote
from trainables.sentiment.pool import EPISODE_ROWS, Person, build_pool
from trainables.sentiment.protocol import support_rows
from trainables.sentiment.scoring import auc, grouped_auc, pooled_scores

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


def test_shuffled_labels_score_chance(tmp_path):
    corpus = demo_corpus(24, 60)
    shuffled = np.random.default_rng(0).permuted(corpus.rating.reshape(24, 60), axis=1).ravel()
    task = small_task(replace(corpus, rating=shuffled), BOTH, steps=8, observers=0)
    for found in findings(task, tmp_path).summary["methods"].values():
        assert abs(found["score"] - 0.5) < 0.06


@pytest.mark.parametrize("space", ["paper", "tuned", "extended", "demo"])
def test_no_built_in_space_lets_labels_choose_the_held_out_support(space):
    query = small_task(space=space).cohort.query.reshape(10, 36)
    assert (query == (np.arange(36) >= 10)).all()


def test_the_inner_folds_choose_whether_earlier_rows_and_the_support_count(tmp_path):
    rng = np.random.default_rng(0)

    def blend(name, mood, level):
        corpus = demo_corpus(12, 80, widths={"audio": 1})
        corpus.inputs.iloc[:, 0] = mood + rng.normal(size=960)
        rating = np.where(mood + level + 0.3 * rng.normal(size=960) > 0, 6.0, 2.0)
        findings(small_task(replace(corpus, rating=rating), observers=0), tmp_path / name, 1)
        return json.loads((tmp_path / name / "model" / "model.json").read_text())["blend"]

    fleeting = blend("a", rng.normal(size=960), 0)
    lasting = blend("b", np.repeat(rng.normal(size=96), 10), 0)
    personal = blend("c", rng.normal(size=960), np.repeat(1.5 * rng.normal(size=12), 80))
    assert (fleeting["history"], lasting["history"]) == (0, 2)
    assert fleeting["personal"] <= 1 < 4 <= personal["personal"]


def test_the_untuned_score_is_there_when_trial_0_wins(tmp_path):
    task = small_task(top=1)
    for name in ("gamma", "ridge"):
        task.space.methods["kernel-ridge"][name] = Parameter(range=(40, 50), published=0.5)
    found = findings(task, tmp_path).summary["methods"]["kernel-ridge"]
    assert found["selected"] == [{"gamma": 0.5, "ridge": 0.5}] * 2
    assert found["untuned"]["score"] == found["score"]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_learns_the_planted_signal(method):
    task = small_task(methods=[method], **({"steps": 15} if METHODS[method].seeded else {}))
    config = propose(task.space.methods[method], [], 2, "seed")[1]
    assert task.evaluate(Search(method, "all"), [config], [], "cpu")[0].score > 0.65


@pytest.mark.parametrize("features", [2, 48])
def test_kernel_ridge_is_near_the_textbook_fit(features, monkeypatch):
    monkeypatch.setattr(kernel_ridge, "ROWS_AT_ONCE", 100)
    rng = np.random.default_rng(0)
    x, user = rng.normal(size=(900, features)).astype("f4"), np.arange(600) // 40
    target = 0.5 + 0.2 * np.sin(2 * x[:600, 0]) + 0.1 * x[:600, 1] + 0.1 * rng.normal(size=15)[user]
    people = [
        Person(x[:600][user == k], np.zeros(40), target[user == k], np.arange(0)) for k in range(15)
    ]
    method, member = METHODS["kernel-ridge"], Member({"gamma": 0.5, "ridge": 1}, 0)
    ((_, state),) = method.fit(build_pool(people, rng), [member], 0, "cpu")

    kernel = metrics.pairwise.rbf_kernel(x, x[:600], gamma=0.5 / features)
    offsets = user[:, None] == user
    exact = kernel[600:] @ np.linalg.solve(kernel[:600] + offsets + np.eye(600), target - 0.5)
    assert np.corrcoef(exact, method.score(state, torch.tensor(x[600:]))[0])[0, 1] > 0.98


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
    group = rng.permutation(40) % 2
    assert grouped_auc(p, label, group).tolist() == pytest.approx(
        [metrics.roc_auc_score(label[group == k], p[group == k]) for k in (0, 1)]
    )
    assert pooled["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(label, p >= 0.5)
    )
    assert pooled["brier"] == pytest.approx(metrics.brier_score_loss(label, p))
