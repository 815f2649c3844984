import random

import pytest
from studies import complete, open_schedule, small_task

from trainables.errors import StudyError


def record(schedule):
    trials = {
        search: [(t.number, t.config, t.outcome.score) for t in ledger.trials()]
        for search, ledger in schedule.ledgers.items()
    }
    return trials, [
        result.refits[0].tuned.tolist()
        for search, result in schedule.results().items()
        if search.fold != "all"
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


def test_extending_a_study_gives_the_larger_study(tmp_path, undisturbed):
    complete(small_task(), tmp_path, 6)
    assert record(complete(small_task(), tmp_path, 10)) == undisturbed
    assert open_schedule(small_task(), tmp_path, None).finished  # the budget is remembered
    with pytest.raises(StudyError, match="can only extend"):
        open_schedule(small_task(), tmp_path, 6)
    assert open_schedule(small_task(), tmp_path, None).finished
