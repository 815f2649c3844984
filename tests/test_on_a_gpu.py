"""Whole studies on fractions of a card, beside the same studies on the CPU."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from processes import finish, start

from trainables.datasets.demo_texts import demo_texts

pytestmark = pytest.mark.gpu


def on_both(folder, *options):
    """Return each method's score on the card, and then on the CPU."""
    running = {}
    for name, more in (("card", []), ("cpu", ["--gpus-per-trial", "0"])):
        (folder / name).mkdir()
        cache = {"TRAINABLES_CACHE": str(folder / name / "cache")}
        arguments = "trainables.study", *options, *more, "--out", "s"
        running[name] = start(folder / name, *arguments, **cache)
    printed = {name: " ".join(finish(process).split()) for name, process in running.items()}
    assert re.search(r"on 0\.\d+ GPU and", printed["card"])
    assert "GPU and" not in printed["cpu"]
    scores = []
    for name in running:
        methods = json.loads((folder / name / "s" / "summary.json").read_text())["methods"]
        assert not any(method["failed"] for method in methods.values())
        scores.append({name: method["score"] for name, method in methods.items()})
    return scores


def test_a_per_user_study_scores_as_on_the_cpu(tmp_path):
    budget = "--trials", "4", "--set", "seeds=1", "--set", "repeats=1"
    card, cpu = on_both(tmp_path, "--dataset", "demo", *budget)
    assert card == pytest.approx(cpu, abs=0.02)


def test_a_text_study_scores_as_on_the_cpu_and_its_model_predicts_on_either(tmp_path):
    options = "--dataset", "demo-text", "--method", "all", "--set", "experiments=none"
    card, cpu = on_both(tmp_path, *options)
    assert card == pytest.approx(cpu, abs=0.05)

    demo_texts()[1].to_csv(tmp_path / "new.csv", index=False)
    held_out = pd.read_csv(tmp_path / "card" / "s" / "predictions.csv")["prediction"]
    for environment in ({}, {"CUDA_VISIBLE_DEVICES": ""}):
        arguments = "trainables.predict", "card/s", "new.csv", "--out", "p.csv"
        finish(start(tmp_path, *arguments, **environment))
        predicted = pd.read_csv(tmp_path / "p.csv")["prediction"]
        np.testing.assert_allclose(predicted, held_out, atol=0.05)
        (tmp_path / "p.csv").unlink()


FAULTY = """
import os, pathlib, torch
class Model:
    def fit(self, x, y):
        place = torch.zeros(1, dtype=torch.long, device="cuda")
        if not os.path.exists("faulted"):
            pathlib.Path("faulted").touch()
            place += 9  # out of bounds, after which this process's every kernel fails
        torch.ones(1, device="cuda")[place].item()
    def predict(self, x):
        return x[:, 0]
"""


def test_a_real_fault_costs_a_worker_and_no_trial(tmp_path):
    (tmp_path / "faulty.py").write_text(FAULTY)
    options = "--dataset demo --method faulty:Model --set folds=3 --out s"
    finish(start(tmp_path, "trainables.study", *options.split()))
    result = json.loads((tmp_path / "s" / "summary.json").read_text())["methods"]["faulty:Model"]
    assert (tmp_path / "faulted").exists()
    assert (result["trials"], result["failed"]) == (4, 0)
