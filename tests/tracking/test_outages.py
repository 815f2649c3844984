"""MLflow outages and a full disk, through the whole driver. test_study.py kills real processes."""

import errno
import json
import math
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from mlflow import MlflowClient
from processes import fetch, free_port, serving, wait_until
from studies import drive, small_task, work_through

from analysis.page import write_report
from analysis.store import load_studies
from trainables.core.trials import Outcome, Search, Trial
from trainables.errors import StudyError
from trainables.tracking import tracker
from trainables.tracking.client import connect, every_run
from trainables.tracking.internals import insert_runs, stored_run
from trainables.tracking.tracker import Tracker
from trainables.tracking.trial_runs import TrialRun

TRIALS = 3 * 6


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return drive(small_task(), folder, f"sqlite:///{folder}/mlflow.db", 6).summary


def check(uri, undisturbed):
    (study,) = load_studies(uri)
    runs = study.client.search_runs([study.run.info.experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * (TRIALS + 1)
    assert len(study.trials.dropna().drop_duplicates(["fold", "trial"])) == TRIALS
    assert study.methods == undisturbed.methods


def test_a_server_that_is_down_until_the_study_ends_is_filled_in_by_a_rerun(tmp_path, undisturbed):
    port, store = free_port(), f"sqlite:///{tmp_path}/server.db"
    uri, command = (
        f"http://127.0.0.1:{port}",
        ("server", "--workers", 1, "--backend-store-uri", store),
    )
    with pytest.raises(StudyError, match=f"cannot use MLflow at {uri}"):
        drive(small_task(), tmp_path / "s", uri, 6)
    server = serving(tmp_path, port, "/health", *command)
    server.__enter__()

    def with_an_outage(task, schedule, *_):
        job = schedule.next_job()
        schedule.absorb(job, job.run(task, "cpu"))
        server.__exit__(None, None, None)
        work_through(task, schedule)

    finished = drive(small_task(), tmp_path / "s", uri, 6, with_an_outage)
    assert (finished.run_id, finished.summary) == (None, undisturbed)
    with serving(tmp_path, port, "/health", *command):
        drive(small_task(), tmp_path / "s", uri, 6)
        check(uri, undisturbed)
        assert write_report(uri, tmp_path).stat().st_size


@pytest.mark.parametrize("call", ["create_run", "log_batch", "set_terminated", "insert_runs"])
def test_an_answer_lost_in_a_short_outage_doubles_no_run(tmp_path, undisturbed, monkeypatch, call):
    owner, losing = (tracker, 1) if call == "insert_runs" else (MlflowClient, 5)
    real, calls = getattr(owner, call), []

    def lost_once(*arguments, **options):
        calls.append(real(*arguments, **options))
        if len(calls) == losing:
            raise ConnectionError
        return calls[-1]

    monkeypatch.setattr(owner, call, lost_once)
    if owner is MlflowClient:
        monkeypatch.setattr(tracker, "stored_run", lambda *_: None)  # as with a server
    uri = f"sqlite:///{tmp_path}/mlflow.db"
    drive(small_task(), tmp_path, uri, 6)
    assert len(calls) >= losing
    check(uri, undisturbed)


def test_runs_inserted_together_read_back_as_those_from_the_client(tmp_path):
    database = tmp_path / "mlflow.db"
    client = connect(f"sqlite:///{database}")
    experiment = client.create_experiment("e")
    parent = client.create_run(experiment).info.run_id
    outcomes = [
        Outcome("complete", 0.7, {20: 0.7, 5: 0.6}),
        Outcome("pruned", 0.1, {50: math.nan}),
        Outcome("failed", reason="it's 100% <b>"),
    ]
    runs = [
        TrialRun.of(Search("m:M", "all"), Trial(k, config, outcome, 1.5, 2.5, "h"), "s", parent)
        for config in ({}, {"α": 1e-5, "loss": "mse", "on": True})
        for k, outcome in enumerate(outcomes)
    ]

    def read_and_delete():
        found = []
        for run in every_run(client, [experiment], kind="trial"):
            curve = client.get_metric_history(run.info.run_id, "inner_curve")
            points = sorted((p.step, p.timestamp, p.value) for p in curve)
            text = json.dumps([run.to_dictionary(), points], sort_keys=True)
            found.append(text.replace(run.info.run_id, "ID"))
            client.delete_run(run.info.run_id)
        return sorted(found)

    for run in runs:
        run.send(client, experiment, None)
    sent = read_and_delete()
    insert_runs(database, stored_run(database, parent), runs)
    assert (read_and_delete(), len(sent)) == (sent, 6)
    assert stored_run(database, "another server's run") is None


def test_a_full_disk_stops_the_study_and_loses_nothing(tmp_path, undisturbed, monkeypatch):
    uri, journal, sync = f"sqlite:///{tmp_path}/mlflow.db", tmp_path / "optuna.journal", os.fsync

    def fills_up(file):
        if journal.exists() and journal.stat().st_size > 5000:
            os.truncate(journal, 5000)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(file)

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space left"):
        patch.setattr(os, "fsync", fills_up)
        drive(small_task(), tmp_path, uri, 6)
    drive(small_task(), tmp_path, uri, 6)
    check(uri, undisturbed)


def open_store(uri, together):
    together.wait()
    return Tracker(uri, "demo")._experiment


def test_studies_start_together_on_an_empty_store(tmp_path):
    context = get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(2, context) as pool:
        together = manager.Barrier(2)
        opened = pool.map(open_store, [f"sqlite:///{tmp_path}/mlflow.db"] * 2, [together] * 2)
        assert len(set(opened)) == 1
    assert [path.name for path in tmp_path.iterdir()] == ["mlflow.db"]


def test_a_study_waits_while_the_ui_builds_the_store(tmp_path):
    database = tmp_path / "mlflow.db"

    def study():
        wait_until(database.exists)
        return Tracker(f"sqlite:///{database}", "demo")._experiment

    with ThreadPoolExecutor(1) as pool:
        opened = pool.submit(study)
        with serving(tmp_path, port := free_port(), "/health", "ui", "--workers", 1):
            page = f"/api/2.0/mlflow/experiments/get?experiment_id={opened.result()}"
            assert json.loads(fetch(port, page))["experiment"]["name"] == "demo"
