"""Committees and ensembles are chosen from inner predictions, for how they score together."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from own_tables import labelled, study, task_of

from trainables.core.trials import Outcome, Search, Trial
from trainables.core.voting import greedy_shares
from trainables.people.committee import ADAPTED, FINAL
from trainables.people.selection import to_refit
from trainables.search.waves import propose


def nearness(predictions):
    """The truth is 0 on every row."""
    return -float(np.mean(predictions**2))


def test_errors_that_cancel_beat_the_second_best():
    best, alike, opposite = np.array([[1.0, 1], [1.1, 1.1], [-3, -3]])
    assert greedy_shares([best, alike, opposite], 0, nearness, 2).tolist() == [0.75, 0, 0.25]
    assert greedy_shares([best, alike, opposite], 0, nearness, 1).tolist() == [1, 0, 0]


@given(st.integers(0, 999), st.integers(1, 5))
def test_a_choice_is_never_worse_than_its_first_member_nor_larger_than_asked(seed, most):
    predictions = np.random.default_rng(seed).normal(size=(6, 5))
    shares = greedy_shares(list(predictions), 2, nearness, most)
    assert nearness(shares @ predictions) >= nearness(predictions[2]) - 1e-12
    assert shares.sum() == pytest.approx(1)
    assert shares[2] > 0
    assert np.count_nonzero(shares) <= most


def test_trial_0_is_refitted_with_no_vote_if_it_is_not_chosen():
    stages = [np.full((3, 2), value) for value in (9.0, 1, 1.1, -1.2)]
    trials = [
        Trial(k, {}, Outcome("complete", nearness(own), predictions=own))
        for k, own in enumerate(stages)
    ]
    chosen = to_refit(trials, lambda trial: trial, nearness, 2)
    assert [trial.number for trial in chosen] == [1, 3, 0]
    assert [trial.share for trial in chosen] == pytest.approx([4 / 7, 3 / 7, 0])


def test_a_trial_is_scored_by_the_prediction_that_it_makes():
    table = labelled("graded")
    table["label"] += 80 * table["b"] * np.repeat([1, -1] * 6, 36)
    task, search = task_of(table, "trees"), Search("trees", "all")
    (outcome,) = task.evaluate(
        search, propose(task.space.methods["trees"], [], 1, "seed"), [], "cpu"
    )
    score = task.protocol.inner_score("all")
    assert outcome.score == pytest.approx(score(outcome.predictions[FINAL]), abs=1e-5)
    assert outcome.score > score(outcome.predictions[ADAPTED]) + 0.2


def test_a_useless_method_costs_the_ensemble_nothing(tmp_path):
    found = study(tmp_path, labelled("graded"), "linear,vnn", steps=1, beta=1e-9).summary
    assert found.methods["vnn"].score < found.methods["linear"].score - 0.1
    assert found.methods["ensemble"].score > found.methods["linear"].score - 0.005
    assert sum(member.share for member in found.model) == pytest.approx(1)


def test_held_out_labels_change_nothing_in_their_fold(tmp_path):
    table = labelled("graded").assign(song=lambda t: t.index * 7 % 71)
    arguments = "personal-gp,trees", None, {"item": "song"}
    cohort = (task := task_of(table, *arguments)).protocol.cohort
    rows = cohort.rows_of(task.protocol.folds["fold-1"])
    changed = table.copy()
    query = cohort.row[rows[cohort.query[rows]]]
    changed.loc[query, "label"] = 1000 - table["label"][query]
    before, after = (
        study(tmp_path / name, own, *arguments, trials=4).tables["predictions"]
        for name, own in (("a", table), ("b", changed))
    )
    for name in ("personal-gp", "trees", "ensemble", "ensemble (untuned)", "mean", "low"):
        np.testing.assert_array_equal(*(own[name][cohort.row[rows]] for own in (before, after)))
        assert not np.allclose(before[name], after[name])
