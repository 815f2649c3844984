"""`--time`, on a clock that only the jobs move."""

import json
from types import SimpleNamespace

import pytest
from processes import finish, start
from studies import drive, small_task

from trainables.core.durations import in_seconds
from trainables.core.request import Request
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.errors import StudyError
from trainables.people.methods.kernel_ridge import KernelRidge
from trainables.search import jobs, pacing
from trainables.search.pacing import Deadline

FIT = 1.0  # seconds


@pytest.fixture
def timed(tmp_path, monkeypatch):
    """Return a function that runs the study, and gives its trials a search and its seconds."""
    clock, fit = SimpleNamespace(now=0.0), KernelRidge.fit
    clock.time = clock.monotonic = lambda: clock.now

    def slowly(method, training, members, *arguments):
        clock.now += FIT * len(members)
        return fit(method, training, members, *arguments)

    def work(task, schedule, allocation, on_turn):
        while job := schedule.next_job():
            schedule.absorb(job, job.run(task, "cpu"))
            on_turn(True)

    monkeypatch.setattr(KernelRidge, "fit", slowly)
    monkeypatch.setattr(pacing, "_python_seconds", lambda: 0.0)
    for module in (jobs, pacing):
        monkeypatch.setattr(module, "time", clock)

    def run(seconds, trials=None):
        task = small_task(demo_dialogues(8, 24), folds=4, inner_folds=3, personal=0)
        began, uri = clock.now, f"sqlite:///{tmp_path}/mlflow.db"
        deadline = seconds and Deadline(seconds, began, began + seconds)
        request = Request("demo", trials=trials)
        done = drive(task, tmp_path / "s", uri, None, work, request, deadline)
        (count,) = set(done.tables["trials"].groupby("fold").size())  # the same in every fold
        stored = json.loads((tmp_path / "s" / "study.json").read_text())["budget"]["trials"]
        assert count == stored == done.summary.budget.trials
        return count, clock.now - began

    return run


def test_a_study_uses_its_time_and_only_more_time_extends_it(timed):
    trials, seconds = timed(80)
    assert trials > 4
    assert 60 < seconds <= 80
    assert timed(80) == timed(None) == (trials, 0)

    more, seconds = timed(90)
    assert more > trials + 4
    assert 65 < seconds <= 90


def test_trials_that_are_asked_for_limit_it(timed):
    assert timed(10_000, trials=3)[0] == 3
    assert timed(10_000, trials=3) == (3, 0)
    assert timed(10_000, trials=5)[0] == 5


def test_too_little_time_stops_it_and_keeps_what_is_done(timed):
    with pytest.raises(StudyError, match="--time ran out"):
        timed(3)
    assert timed(12) == (1, 2 + 5)  # two of trial 0's six fits were left, and the five refits


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("10m", 600), (" 1.5H", 5400), ("1h 30 min", 5400)]
)
def test_a_time_is_read_as_it_is_typed(text, seconds):
    assert in_seconds(text) == seconds


@pytest.mark.parametrize("text", ["90", "0s", "-5m", "", "1d", "10ms", "nans", "1:30"])
def test_a_time_that_is_unclear_is_refused(text):
    with pytest.raises(StudyError, match="such as 90s"):
        Request("demo", time=text)


WITNESS = """
import os
class Model:
    space = {"size": {"range": [1, 2]}}
    def __init__(self, size=1):
        self.size = size
    def fit(self, x, y):
        with open("workers", "a") as workers:
            print(os.getpid(), file=workers)
    def predict(self, x):
        return self.size * x[:, 0]
"""


def test_the_command_goes_by_rounds_on_workers_that_last(tmp_path):
    (tmp_path / "witness.py").write_text(WITNESS)
    options = "--dataset demo --method witness:Model --set personal=0 --trials 17 --time 2h --out s"
    study = start(tmp_path, "trainables.study", *options.split(), LOKY_MAX_CPU_COUNT="2")
    assert "Expect it to end within" in finish(study)
    assert json.loads((tmp_path / "s" / "summary.json").read_text())["budget"]["trials"] == 17
    assert len(set((tmp_path / "workers").read_text().split())) <= 2
