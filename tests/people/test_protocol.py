import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from studies import findings, small_task, with_corpus

from trainables.core.space import Parameter
from trainables.core.trials import Search
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.people.preprocessing.standard import StandardInputs
from trainables.search.waves import propose

BOTH = ("metadacnn", "kernel-ridge")


def test_test_labels_change_neither_a_folds_selection_nor_its_predictions(tmp_path):
    data, options = demo_dialogues(10, 36), {"methods": BOTH, "support": "first", "steps": 6}
    task = small_task(data, **options)
    rows = task.protocol.cohort.rows_of(task.protocol.folds["fold-1"])
    rating, observers = data.corpus.rating.copy(), data.observers.copy()
    query = rows[task.protocol.cohort.query[rows]]
    rating[query], observers[rows] = 9 - rating[query], -observers[rows]
    before = findings(task, tmp_path / "a", 3)
    flipped = replace(with_corpus(data, rating=rating), observers=observers)
    after = findings(small_task(flipped, **options), tmp_path / "b", 3)
    for name in (*BOTH, "ensemble"):
        old, new = (found.tables["predictions"][name].to_numpy() for found in (before, after))
        np.testing.assert_array_equal(old[rows], new[rows])
        assert not np.allclose(np.delete(old, rows), np.delete(new, rows))  # others trained on them
        old, new = (found.summary.methods[name].selected[0] for found in (before, after))
        assert old == new


def test_a_prediction_uses_no_later_exchange_of_its_user(tmp_path):
    data, options = demo_dialogues(10, 36), {"methods": BOTH, "support": "first", "steps": 4}
    inputs = data.corpus.inputs.copy()
    inputs.iloc[20:36] *= -3
    before, after = (
        findings(small_task(c, **options), tmp_path / name, 1).tables["predictions"]["ensemble"]
        for name, c in (("a", data), ("b", with_corpus(data, inputs=inputs)))
    )
    np.testing.assert_allclose(before[:20], after[:20], atol=1e-6)
    assert not np.allclose(before[20:36], after[20:36], atol=1e-2)


def test_shuffled_labels_score_chance(tmp_path):
    data = demo_dialogues(24, 60)
    shuffled = np.random.default_rng(0).permuted(data.corpus.rating.reshape(24, 60), axis=1).ravel()
    task = small_task(with_corpus(data, rating=shuffled), BOTH, steps=8, observers=0)
    for found in findings(task, tmp_path).summary.methods.values():
        assert abs(found.score - 0.5) < 0.06


@pytest.mark.parametrize("space", ["paper", "tuned", "extended", "demo"])
def test_no_built_in_space_lets_labels_choose_the_held_out_support(space):
    query = small_task(space=space).protocol.cohort.query.reshape(10, 36)
    assert (query == (np.arange(36) >= 10)).all()


def test_the_inner_folds_choose_whether_earlier_rows_and_the_support_count(tmp_path):
    rng = np.random.default_rng(0)

    def blend(name, mood, level):
        data = demo_dialogues(12, 80, widths={"audio": 1})
        data.corpus.inputs.iloc[:, 0] = mood + rng.normal(size=960)
        rating = np.where(mood + level + 0.3 * rng.normal(size=960) > 0, 6.0, 2.0)
        found = findings(
            small_task(with_corpus(data, rating=rating), observers=0, emphasis={}),
            tmp_path / name,
            1,
        )
        model = json.loads((tmp_path / name / "model" / "model.json").read_text())
        brier = found.tables["support"].set_index("labels")["pooled"]
        return {"history": model["blends"][0]["history"], "from labels": brier[0] - brier[10]}

    fleeting = blend("a", rng.normal(size=960), 0)
    lasting = blend("b", np.repeat(rng.normal(size=96), 10), 0)
    personal = blend("c", rng.normal(size=960), np.repeat(1.5 * rng.normal(size=12), 80))
    assert (fleeting["history"], lasting["history"]) == (0, 2)
    assert abs(fleeting["from labels"]) < 0.005 < 0.05 < personal["from labels"]


def test_the_untuned_score_is_there_when_trial_0_wins(tmp_path):
    task = small_task(top=1)
    for name in ("gamma", "ridge"):
        task.space.methods["kernel-ridge"][name] = Parameter(range=(40, 50), published=0.5)
    found = findings(task, tmp_path).summary.methods["kernel-ridge"]
    assert found.selected == [{"gamma": 0.5, "ridge": 0.5}] * 2
    assert found.untuned.score == found.score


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
    data = demo_dialogues(10, 36)
    data.corpus.rating[:36] = 1
    found = findings(small_task(data), tmp_path)
    assert (found.summary.scored_users, found.summary.unscored_users) == (
        9,
        ["synthetic-001"],
    )
    per_user = found.tables["users"]["kernel-ridge"]
    assert found.summary.methods["kernel-ridge"].score == pytest.approx(per_user[1:].mean())


def test_an_absurd_value_does_not_flatten_its_column():
    data = demo_dialogues(10, 36)
    data.corpus.inputs.iloc[3, 0] = 1e16
    column = (
        small_task(data, space="paper").splitter.outer("all", StandardInputs).training.rows.x[:, 0]
    )
    assert np.corrcoef(np.delete(column, 3), data.corpus.inputs.iloc[:, 0].drop(3))[0, 1] > 0.9


def test_the_untuned_score_is_that_of_a_study_with_trial_0_alone(tmp_path):
    searched, alone = (
        findings(small_task(methods=["metadacnn"], steps=6), tmp_path / str(trials), trials)
        for trials in (4, 1)
    )
    result, trial_0 = searched.summary.methods["metadacnn"], alone.summary.methods["metadacnn"]
    assert trial_0.untuned is None
    assert trial_0.selected[0]["beta"] == 1e-4
    np.testing.assert_allclose(
        searched.tables["predictions"]["metadacnn (untuned)"],
        alone.tables["predictions"]["metadacnn"],
        atol=0.01,  # trial 0's inner scores round differently in a pack
    )
    assert result.untuned.score == pytest.approx(trial_0.score, abs=0.005)
    assert result.score > result.untuned.score + 0.05  # six steps at the published rate do little
