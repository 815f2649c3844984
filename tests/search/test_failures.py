import errno
import json
import re
from unittest import mock

import numpy as np
import pytest
import torch
from processes import finish, start
from studies import complete, open_schedule, small_task

from trainables.core.trials import Outcome, Search
from trainables.errors import StudyError
from trainables.search import tuning
from trainables.search.allocation import Allocation
from trainables.search.failures import is_out_of_memory, reason
from trainables.search.jobs import Pack


def test_a_score_that_is_no_number_fails_its_trial():
    class Flat:
        def evaluate(self, search, configs, earlier, device, made):
            return [Outcome("complete", np.nan, {50: 0.1, 100: np.nan})]

    (trial,) = Pack(Search("m", "f"), 0, [{}], []).run(Flat(), "cpu")
    assert (trial.outcome.state, trial.outcome.curve) == ("failed", {50: 0.1})


def test_a_pack_that_runs_out_of_memory_is_split_and_a_culprit_fails_alone():
    class Cramped:
        def evaluate(self, search, configs, earlier, device, made):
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


def test_a_study_left_with_no_worker_says_so(tmp_path, monkeypatch):
    schedule, staffed = open_schedule(small_task(), tmp_path, 1), []
    monkeypatch.setattr(tuning, "live_nodes", lambda: [{"memory": 1}])
    searcher = tuning.JobSearcher(schedule, Allocation(1, 0.5, 1), 0, staffed.append)
    with pytest.raises(StudyError, match=r"no worker has offered 0.5 GPU and 1 CPU core for 0 s"):
        searcher.suggest("first")
    assert staffed == [False]


def test_workers_that_keep_dying_stop_the_study_with_the_cause(tmp_path):
    (tmp_path / "fragile.py").write_text(
        "import os\nclass Model:\n    fit = predict = lambda self, *data: os._exit(1)\n"
    )
    arguments = [
        "trainables.study",
        "--dataset",
        "demo",
        "--method",
        "fragile:Model",
        "--set",
        "folds=2",
    ]
    output = finish(start(tmp_path, *arguments), 1)
    assert re.search(r"error: a worker died 4 times on fragile:Model \S+ \(\w.+\)", output)


def wrapped(cause):
    error = ValueError("the library gave up")
    error.__cause__ = cause
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
        RuntimeError("CUDA error: an illegal memory access was encountered"),
        RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"),
        OSError(errno.ENOSPC, "No space left on device"),
        wrapped(OSError(errno.EIO, "Input/output error")),
    ],
    ids=repr,
)
def test_a_failure_of_the_machine_is_never_a_trials_result(error):
    task = mock.Mock(evaluate=mock.Mock(side_effect=error))
    with pytest.raises(type(error)):
        Pack(Search("m", "f"), 0, [{}, {}], []).run(task, "cpu")
    assert task.evaluate.call_count == (2 if is_out_of_memory(error) else 1)


def test_torchs_own_words_for_too_little_memory_are_known():
    with pytest.raises(RuntimeError) as refusal:
        torch.empty(2**60, dtype=torch.uint8)
    assert is_out_of_memory(refusal.value)


@pytest.mark.parametrize("error", [ValueError("n < 0"), FileNotFoundError(errno.ENOENT, "no file")])
def test_a_configurations_own_error_is_its_result(error):
    task = mock.Mock(evaluate=mock.Mock(side_effect=error))
    (trial,) = Pack(Search("m", "f"), 0, [{}], []).run(task, "cpu")
    assert (trial.outcome.state, trial.outcome.reason) == ("failed", reason(error))


POISONED = """
import os, pathlib
class Model:
    def fit(self, x, y):
        victim = pathlib.Path({folder!r}, "victim")
        if not victim.exists():
            victim.write_text(str(os.getpid()))
        if victim.read_text() == str(os.getpid()):  # as after a CUDA fault, it never recovers
            with pathlib.Path({folder!r}, "faults").open("a") as faults:
                faults.write("x")
            raise RuntimeError("CUDA error: an illegal memory access was encountered")
    def predict(self, x):
        return x[:, 0]
"""


def test_a_worker_with_a_fault_is_replaced_and_its_job_runs_again(tmp_path):
    (tmp_path / "poisoned.py").write_text(POISONED.format(folder=str(tmp_path)))
    options = "--dataset demo --method poisoned:Model --set folds=3 --out s"
    finish(start(tmp_path, "trainables.study", *options.split()))
    result = json.loads((tmp_path / "s" / "summary.json").read_text())["methods"]["poisoned:Model"]
    assert (result["trials"], result["failed"]) == (4, 0)
    assert (tmp_path / "faults").read_text() == "x"
    assert "CUDA" not in (tmp_path / "s" / "optuna.journal").read_text()
