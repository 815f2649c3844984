"""Whole studies through the command, on a real local Ray."""

import contextlib
import ipaddress
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import psutil
import pytest
from processes import fetch, finish, free_port, serving, start, wait_until
from studies import demo_corpus

from analysis.store import load_studies

STUDY = [
    "trainables.study",
    "--dataset",
    "demo",
    "--trials",
    "6",
    "--set",
    "folds=2",
    "--set",
    "steps=10",
    "--out",
    "s",
]
TRIALS = 2 * 3 * 6


def journal_lines(folder):
    journal = folder / "s" / "optuna.journal"
    return journal.read_text().count("\n") if journal.exists() else 0


def summary(folder):
    return json.loads((folder / "s" / "summary.json").read_text())


def alive(processes):
    def running(process):
        with contextlib.suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != "zombie"

    return list(filter(running, processes))


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    study = start(folder, *STUDY)
    wait_until(lambda: journal_lines(folder) > 6, study)
    listening = set()
    for process in [study, *study.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            listening |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
    return folder, finish(study), listening


def test_the_summary_and_the_terminal(undisturbed):
    folder, output, _ = undisturbed
    found = summary(folder)
    assert [found[k] for k in ("format", "dataset", "rows", "users", "scored_users")] == [
        1,
        "demo",
        960,
        20,
        20,
    ]
    ours = found["methods"]["metadacnn"]
    assert 0.65 < ours["interval"][0] < ours["score"] < ours["interval"][1]
    assert (ours["trials"], ours["failed"], len(ours["selected"])) == (18, 0, 2)
    for said in ("demo (synthetic data)", f"{ours['score']:.3f}", "recommended beta=", "mlflow ui"):
        assert said in output
    assert not [word for word in ("INFO", "WARNING", "Warning", "pid=") if word in output]
    assert "synthetic" in (folder / "s" / "report.html").read_text()


def test_ray_listens_on_loopback_only(undisturbed):
    addresses = [ipaddress.ip_address(ip.removeprefix("::ffff:")) for ip in undisturbed[2]]
    assert addresses
    assert all(address.is_loopback for address in addresses)


def test_telemetry_is_off_and_help_imports_nothing_heavy():
    script = (
        "import os, sys, analysis.report\n"
        "from trainables import study, predict, translate\n"
        "print(os.environ['MLFLOW_DISABLE_TELEMETRY'], os.environ['RAY_USAGE_STATS_ENABLED'],"
        " {'torch', 'ray', 'mlflow', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], env={}, capture_output=True, text=True)
    assert done.stdout == "true 0 set()\n"


def check_mlflow(folder):
    (study,) = load_studies(f"sqlite:///{folder}/mlflow.db")
    runs = study.client.search_runs([study.run.info.experiment_id])
    assert [run.info.status for run in runs] == ["FINISHED"] * (TRIALS + 1)
    assert len(study.trials.drop_duplicates(["method", "fold", "trial"])) == TRIALS
    return study


def test_every_trial_is_a_run_in_mlflow(undisturbed):
    study = check_mlflow(undisturbed[0])
    first = study.trials.query("method == 'metadacnn' and trial == 0").iloc[0]
    assert (first["config"]["alpha"], first["config"]["beta"]) == ("1e-05", "0.0001")
    assert study.curve(first["run"]).to_dict() == {10: first["score"]}
    assert (
        study.client.get_run(first["run"]).data.tags["mlflow.parentRunId"] == study.run.info.run_id
    )
    assert len(study.tables["predictions"]) == 960


def test_signals_and_a_killed_worker_lose_nothing(undisturbed, tmp_path):
    moments = random.Random(0)
    for stop in (signal.SIGINT, signal.SIGKILL, signal.SIGTERM):
        study, before = start(tmp_path, *STUDY), max(journal_lines(tmp_path), 12)
        wait_until(lambda before=before: journal_lines(tmp_path) > before, study)
        time.sleep(moments.uniform(0, 0.3))
        children = study.children(recursive=True)
        send = os.killpg if stop == signal.SIGINT else os.kill  # a terminal signals the group
        send(study.pid, stop)
        output = finish(study, -stop if stop == signal.SIGKILL else 130)
        assert stop == signal.SIGKILL or output.endswith("the same command resumes.\n")
        assert "Traceback" not in output
        wait_until(lambda children=children: not alive(children), seconds=30)

    study = start(tmp_path, *STUDY)

    def busy_worker():
        with contextlib.suppress(psutil.Error):
            return [
                c
                for c in study.children(recursive=True)
                if "Trainable.train" in " ".join(c.cmdline())
            ]

    wait_until(busy_worker, study)[0].kill()
    assert "Resuming" in finish(study)
    assert summary(tmp_path) == summary(undisturbed[0])
    check_mlflow(tmp_path)


def test_the_model_loads_and_is_served_by_mlflow(undisturbed, monkeypatch):
    folder, rows = undisturbed[0], demo_corpus(seed=0).inputs[:48]
    rows.to_csv(folder / "new.csv", index=False)
    finish(start(folder, "trainables.predict", "s", "new.csv", "--out", "p.csv"))
    expected = pd.read_csv(folder / "p.csv")["prediction"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{folder}/mlflow.db")
    model = f"runs:/{check_mlflow(folder).run.info.run_id}/model"
    np.testing.assert_allclose(mlflow.pyfunc.load_model(model).predict(rows), expected, atol=1e-5)
    port, body = free_port(), json.dumps({"dataframe_records": rows.to_dict("records")}).encode()
    with serving(folder, port, "/ping", "models", "serve", "-m", model, "--env-manager", "local"):
        served = json.loads(fetch(port, "/invocations", body))["predictions"]
    np.testing.assert_allclose(served, expected, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--dataset hazumi", "error: --dataset takes demo, demo-text"),
        ("--dataset demo --set lamda=1", "Did you mean lambda?"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(tmp_path, arguments, message):
    output = finish(start(tmp_path, "trainables.study", *arguments.split()), 1)
    assert (message in output, output.count("\n"), list(tmp_path.iterdir())) == (True, 1, [])


def test_a_shared_machine_with_one_core_a_long_tmpdir_and_an_ascii_terminal(tmp_path):
    long = tmp_path / ("t" * 60)
    long.mkdir()
    (tmp_path / "mlruns").mkdir()
    machine = {"TMPDIR": str(long), "PYTHONIOENCODING": "ascii", "LOKY_MAX_CPU_COUNT": "1"}
    study = start(tmp_path, *STUDY[:-1], "é", "--method", "kernel-ridge,vnn", **machine)

    def rays_arguments(start):
        with contextlib.suppress(psutil.Error):
            arguments = [own for child in study.children() for own in child.cmdline()]
            return [own.partition("=")[2] for own in arguments if own.startswith(start)]

    scratch = Path(wait_until(lambda: rays_arguments("--temp_dir="), study)[0])
    offered = wait_until(lambda: rays_arguments("--static_resource_list="), study)[0].split(",")
    assert offered[offered.index("CPU") + 1] == "1"
    assert scratch.is_dir()
    output = finish(study)
    assert "?/report.html" in output
    assert "mlflow ui --backend-store-uri" in output
    assert not scratch.exists()


def test_the_text_demo_from_python(tmp_path, monkeypatch):
    from trainables.run import run_study

    monkeypatch.chdir(tmp_path)
    results = run_study("demo-text", trials=4, quiet=True)
    assert results.scores.loc["xlm-r", "score"] > 0.6
    assert len(results.tables["trials"].query("method == 'xlm-r'")) == 4
    done = results.summary["experiments"]
    assert (
        done["raw mse"]["score"] == done["raw focal-paper"]["score"] != done["raw focal"]["score"]
    )
    for name in (
        "table-2.tex",
        "table-3.tex",
        "leak.md",
        "figure-2.pdf",
        "figure-3.pdf",
        "predictions.png",
    ):
        assert (results.out / "report" / name).stat().st_size


AGAIN = """
import sys
from trainables.run import run_study

results = run_study("demo", trials=6, overrides={"folds": "2", "steps": "10"}, out="s")
print(len(results.predictions), {"ray.tune", "analysis.page"} & set(sys.modules))
"""


def test_a_finished_study_starts_no_ray_and_redoes_only_what_is_gone(undisturbed):
    folder, dead = undisturbed[0], f"127.0.0.1:{free_port()}"  # joining it would never end
    (folder / "again.py").write_text(AGAIN)
    outputs = [folder / "s" / name for name in ("model/model.json", "report.html")]
    times = [path.stat().st_mtime_ns for path in outputs]
    output = finish(start(folder, "again", RAY_ADDRESS=dead))
    assert output.endswith("960 set()\n")
    assert output.partition("The study predicts")[2].startswith(
        undisturbed[1].partition("The study predicts")[2]
    )
    assert [path.stat().st_mtime_ns for path in outputs] == times
    check_mlflow(folder)

    before = summary(folder)
    for path in outputs:
        path.unlink()
    finish(start(folder, *STUDY, RAY_ADDRESS=dead))
    assert all(path.exists() for path in outputs)
    assert summary(folder) == before
