import json
import os
import random

import numpy as np
import optuna
import pytest
from studies import complete, open_schedule, small_task

from search_spaces import Parameter
from trainables.errors import StudyError
from trainables.files import write_json
from trainables.search.folder import default_path, locked
from trainables.search.jobs import Pack
from trainables.search.task import Outcome, Search
from trainables.search.waves import REMEMBERED, distributions, propose, thinned
from trainables.sentiment.demo import demo_corpus


def record(schedule):
    trials = {
        search: [(t.number, t.config, t.outcome.score) for t in ledger.trials()]
        for search, ledger in schedule.ledgers.items()
    }
    return trials, [
        r.arrays["tuned"].tolist() for r in schedule.refits().values() if "tuned" in r.arrays
    ]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return record(complete(small_task(), tmp_path_factory.mktemp("study"), 10))


@pytest.mark.parametrize("seed", range(3))
def test_kills_torn_lines_and_any_order_of_results_give_the_same_study(tmp_path, undisturbed, seed):
    rng, task = random.Random(seed), small_task()
    for _ in range(3):
        schedule = open_schedule(task, tmp_path, 10, pack=2)
        jobs = list(iter(schedule.next_job, None))
        for job in rng.sample(jobs, max(len(jobs) - 1, 0)):
            schedule.absorb(job, job.run(task, "cpu"))
        journal = tmp_path / "optuna.journal"
        journal.write_bytes(journal.read_bytes()[: -rng.randrange(1, 200)])
    assert record(complete(task, tmp_path, 10)) == undisturbed


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b"", lambda b: b[:200] + bytes(50) + b[250:]]
)
def test_torn_arrays_and_a_torn_line_in_mid_journal_are_redone(tmp_path, undisturbed, damage):
    complete(small_task(), tmp_path, 10)
    arrays = tmp_path / "arrays"
    for file in (*arrays.glob("*fold-1/refit*"), arrays / "kernel-ridge-fold-2" / "7.npz"):
        file.write_bytes(damage(file.read_bytes()))
    assert open_schedule(small_task(), tmp_path, 10).counts() == (27, 30, 1, 3)
    assert record(complete(small_task(), tmp_path, 10)) == undisturbed

    lines = (tmp_path / "optuna.journal").read_bytes().split(b"\n")
    lines[25] = damage(lines[25])
    (tmp_path / "optuna.journal").write_bytes(b"\n".join(lines))
    assert record(complete(small_task(), tmp_path, 10)) == undisturbed


def test_a_file_is_on_the_disk_before_it_takes_its_name(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    write_json(path := tmp_path / "a.json", {})
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


def test_a_score_that_is_no_number_fails_its_trial():
    class Flat:
        def evaluate(self, search, configs, earlier, device):
            return [Outcome("complete", np.nan, {50: 0.1, 100: np.nan})]

    (trial,) = Pack(Search("m", "f"), 0, [{}], []).run(Flat(), "cpu")
    assert (trial.outcome.state, trial.outcome.curve) == ("failed", {50: 0.1})


def test_extending_a_study_gives_the_larger_study(tmp_path, undisturbed):
    complete(small_task(), tmp_path, 6)
    assert record(complete(small_task(), tmp_path, 10)) == undisturbed
    assert open_schedule(small_task(), tmp_path, None).finished  # the budget is remembered
    with pytest.raises(StudyError, match="can only extend"):
        open_schedule(small_task(), tmp_path, 6)
    assert open_schedule(small_task(), tmp_path, None).finished


def test_a_pack_that_runs_out_of_memory_is_split_and_a_culprit_fails_alone():
    class Cramped:
        def evaluate(self, search, configs, earlier, device):
            if len(configs) > 2:
                raise MemoryError
            return [Outcome("complete", 1 / config["n"]) for config in configs]

    trials = Pack(Search("m", "f"), 8, [{"n": n} for n in (1, 2, 4, 0, 5)], []).run(
        Cramped(), "cpu"
    )
    assert [(t.number, t.outcome.score) for t in trials] == [
        (8, 1),
        (9, 0.5),
        (10, 0.25),
        (11, None),
        (12, 0.2),
    ]
    assert trials[3].outcome.reason == "ZeroDivisionError: division by zero"


def test_a_study_in_which_every_trial_fails_says_why(tmp_path):
    task = small_task(methods=["vnn"], space="paper", beta=1e30, steps=3)
    with pytest.raises(StudyError, match=r"every trial of vnn fold-1 failed. The first: diverged"):
        complete(task, tmp_path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"support": "balanced"}, "setting support was first, and is now balanced"),
        ({"ridge": 2}, "method kernel-ridge ridge value was None, and is now 2"),
        ({"methods": ["kernel-ridge", "svc"]}, "method svc was added"),
        ({"corpus": demo_corpus(10, 36, seed=1)}, "labels was"),
    ],
)
def test_a_changed_study_is_never_mixed_in(tmp_path, change, named):
    open_schedule(small_task(), tmp_path, 1)
    assert (
        default_path(small_task(**change))
        != default_path(small_task())
        == default_path(small_task())
    )
    with pytest.raises(StudyError, match=named), locked(tmp_path, small_task(**change)):
        pass


def test_a_folder_in_use_or_from_a_later_release_or_of_something_else_is_refused(tmp_path):
    def refused(message):
        with pytest.raises(StudyError, match=message), locked(tmp_path, small_task()):
            pass

    with locked(tmp_path, small_task()):
        refused("another process is running")
    (tmp_path / "report.html").write_text("a user's own")
    refused("is no study, yet holds report.html")
    (tmp_path / "study.json").write_text(json.dumps({"format": 2}))
    refused("has format 2")


def test_a_long_search_still_closes_in_with_a_thinned_history():
    parameters, rng = {"x": Parameter(range=(0, 1))}, np.random.default_rng(0)
    history = [
        optuna.trial.create_trial(
            params={"x": x}, distributions=distributions(parameters), value=-abs(x - 0.3)
        )
        for x in rng.random(2000).tolist()
    ]
    kept = thinned(history)
    assert len(kept) == REMEMBERED
    assert sorted(t.value for t in kept)[-25:] == sorted(t.value for t in history)[-25:]
    proposed = np.array([config["x"] for config in propose(parameters, history, 16, "seed")])
    assert np.median(abs(proposed - 0.3)) < 0.05
