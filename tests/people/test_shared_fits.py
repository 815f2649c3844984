"""Searches share fits, and still none learns anything of the fold that scores it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from studies import complete, open_schedule, small_task, with_corpus, work_through

from trainables.core.request import Request
from trainables.core.space import Parameter
from trainables.core.trials import Budget, Search
from trainables.datasets.demo_ratings import demo_dialogues, demo_task
from trainables.people.methods.kernel_ridge import KernelRidge
from trainables.people.task import PeopleTask
from trainables.search.jobs import Making
from trainables.search.waves import propose

SHARING = {"folds": 4, "inner_folds": 3, "personal": 0}
DATA = demo_dialogues(8, 24)


@pytest.fixture
def short_waves(monkeypatch):
    """Two waves of two trials are common, and TPE proposes the third."""
    monkeypatch.setattr(PeopleTask, "common_trials", 4)
    monkeypatch.setattr(PeopleTask, "default_budget", lambda task, gpu: Budget(6, 2))


@pytest.fixture
def fits(monkeypatch):
    """Count the members that are fitted."""
    counts, fit = [], KernelRidge.fit

    def counting(method, training, members, *arguments):
        counts.append(len(members))
        return fit(method, training, members, *arguments)

    monkeypatch.setattr(KernelRidge, "fit", counting)
    return counts


def trials(schedule, fold):
    return [(t.config, t.outcome.score) for t in schedule.ledgers[search(fold)].trials()]


def search(fold):
    return Search("kernel-ridge", fold)


def protocol_of(data, **overrides):
    return demo_task(Request("demo", overrides=overrides), data).protocol


@given(st.integers(2, 9), st.integers(12, 30), st.integers(1, 3))
def test_each_repeat_validates_on_each_training_user_once_and_never_trains_on_test_users(
    folds, users, repeats
):
    protocol = protocol_of(demo_dialogues(users, 16), folds=folds)
    assert protocol.shares_splits == (4 <= folds <= 7)
    by_key = {}
    for fold, tested in protocol.folds.items():
        splits = [
            protocol.inner_split(fold, k) for k in range(protocol.inner_splits(fold, repeats))
        ]
        validated = Counter(user for split in splits for user in split.validating)
        assert validated == dict.fromkeys(protocol.training_users(fold), repeats)
        for split in splits:
            assert not set(split.training) & {*tested, *split.held_out}
            assert set(split.validating) <= set(split.held_out)
            users = split.training.tolist(), split.held_out.tolist()
            assert by_key.setdefault(split.key, users) == users


def test_folds_of_very_different_sizes_and_inner_folds_that_are_set_are_dealt_apart():
    data = demo_dialogues(20, 16)
    lopsided = np.repeat(np.array([*"a" * 12, *"bbccddee"]), 16)
    assert protocol_of(data).settings.inner_folds == 4
    for apart in (protocol_of(with_corpus(data, folds=lopsided)), protocol_of(data, inner_folds=3)):
        assert (apart.shares_splits, apart.settings.inner_folds) == (False, 3)


def test_a_folds_labels_change_nothing_in_its_own_search(tmp_path, short_waves):
    task = small_task(DATA, **SHARING)
    rows = task.protocol.cohort.rows_of(task.protocol.folds["fold-1"])
    rating, observers = DATA.corpus.rating.copy(), DATA.observers.copy()
    rating[rows], observers[rows] = 9 - rating[rows], -observers[rows]
    flipped = replace(with_corpus(DATA, rating=rating), observers=observers)
    before = complete(task, tmp_path / "a", 6)
    after = complete(small_task(flipped, **SHARING), tmp_path / "b", 6)

    assert trials(before, "fold-1") == trials(after, "fold-1")
    old, new = ([config for config, _ in trials(own, "fold-2")] for own in (before, after))
    first = [config for config, _ in trials(before, "fold-1")]
    assert old[:4] == new[:4] == first[:4]
    assert old[4:] != new[4:]  # so these did learn from fold 1,
    assert not [config for config in old[4:] if config in first]  # and they stay out of its search


def test_a_common_trial_is_fitted_once_for_each_pair_of_folds(tmp_path, fits):
    task = small_task(DATA, **SHARING, top=1)
    schedule = open_schedule(task, tmp_path, 5)
    planned = schedule.work()[1] - sum(cost.refit for cost in schedule.costs.values())
    while schedule.is_searching:
        job = schedule.next_job()
        if hasattr(job, "part"):
            continue
        schedule.absorb(job, job.run(task, "cpu"))
    assert fits == [5] * 6
    assert planned == sum(fits)
    assert not (tmp_path / "arrays" / "unfinished").exists()

    configs, scores = zip(*trials(schedule, "all"), strict=True)
    alone = small_task(DATA, **SHARING, top=1).evaluate(search("all"), configs, [], "cpu")
    assert scores == tuple(outcome.score for outcome in alone)


def test_a_killed_study_keeps_its_fits_but_for_a_torn_one(tmp_path, fits):
    task = small_task(DATA, **SHARING)
    schedule = open_schedule(task, tmp_path / "killed", 3)
    for job in list(iter(schedule.next_job, None))[:4]:
        schedule.absorb(job, job.run(task, "cpu"))
    torn = next((tmp_path / "killed" / "arrays" / "unfinished").iterdir())
    torn.write_bytes(torn.read_bytes()[:100])

    resumed = open_schedule(task, tmp_path / "killed", 3)
    jobs = list(iter(resumed.next_job, None))
    assert sum(isinstance(job, Making) for job in jobs) == 3
    for job in jobs:
        resumed.retry(job)
    work_through(task, resumed)
    undisturbed = complete(small_task(DATA, **SHARING), tmp_path / "whole", 3)
    assert trials(resumed, "all") == trials(undisturbed, "all")


def test_a_configuration_that_raises_in_a_shared_fit_fails_alone(tmp_path):
    task = small_task(DATA, **SHARING)
    task.space.methods["kernel-ridge"]["ridge"] = Parameter(value=1, published="no number")
    for ledger in complete(task, tmp_path, 3).ledgers.values():
        assert [t.outcome.state for t in ledger.trials()] == ["failed", "complete", "complete"]


def test_packs_of_the_same_configuration_do_not_lose_each_others_fits(tmp_path):
    task = small_task(DATA, **SHARING, gamma=1)
    task.space.methods["kernel-ridge"]["ridge"] = Parameter(choices=(1, 2))
    schedule = open_schedule(task, tmp_path, 14, pack=1)
    work_through(task, schedule)
    assert len({score for _, score in trials(schedule, "all")}) <= 2


def test_a_pack_shrinks_until_its_fits_scores_can_travel(monkeypatch):
    task = small_task(DATA, methods=["vnn"], **SHARING)
    assert task.worker_needs().cpu_pack == 12
    (config,) = propose(task.space.methods["vnn"], [], 2, "seed")[1:]
    pieces = task.pieces(Search("vnn", "fold-1"), [config | {"steps": (1, 2, 3, 4, 5, 6)}])
    sent = sum(task.make(piece, "cpu")["0"].nbytes for piece in pieces)
    monkeypatch.setattr("trainables.people.task.SCORES_BYTES", 5 * sent)
    assert 1 < task.worker_needs().cpu_pack <= 5
