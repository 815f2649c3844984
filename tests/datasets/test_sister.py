"""Training with the other Hazumi corpus, on made-up ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import QUICK, findings, with_corpus

from trainables.core.request import Request
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.datasets.hazumi import study
from trainables.datasets.loading import prepare
from trainables.people.preprocessing.standard import StandardInputs


def made_up(name, users, rows, seed):
    """The rating follows one of 60 features, which a few short dialogues cannot single out."""
    rng, dialogues = np.random.default_rng(seed), demo_dialogues(users, rows, widths={"audio": 60})
    inputs = pd.DataFrame(
        rng.normal(size=(users * rows, 60)), columns=dialogues.corpus.inputs.columns
    )
    rating = 4.5 + inputs["audio_0"].to_numpy() + rng.normal(size=len(inputs))
    user = np.char.add(name, dialogues.corpus.user)
    return replace(
        with_corpus(dialogues, name=name, user=user, inputs=inputs, rating=rating), observers=rating
    )


@pytest.fixture
def task_with(monkeypatch):
    def build(sister_corpus, **overrides):
        monkeypatch.setattr(study, "load_hazumi", lambda *_: made_up("hazumi1902", 8, 24, 0))
        monkeypatch.setattr(study, "load_sister", lambda *_: sister_corpus)
        overrides = QUICK | {"emphasis": "none"} | overrides
        return prepare(Request("hazumi1902", methods="kernel-ridge", overrides=overrides))

    return build


def test_its_users_are_in_every_training_set_and_are_never_scored(task_with, tmp_path):
    task = task_with(made_up("hazumi1911", 5, 30, 1))
    for split, own_users in (
        (task.splitter.inner("fold-1", 0, StandardInputs), 2),
        (task.splitter.outer("fold-2", StandardInputs), 4),
        (task.splitter.outer("all", StandardInputs), 8),
    ):
        assert np.bincount(split.training.rows.user).tolist() == [24] * own_users + [30] * 5
        assert set(split.held_out) <= set(range(8))
    found = findings(task, tmp_path)
    assert (found.summary.users, found.summary.stored()["sister"]) == (8, "hazumi1911")
    assert found.tables["predictions"]["user"].str.startswith("hazumi1902").all()


def test_its_labels_are_learned_from(task_with, tmp_path):
    sister = made_up("hazumi1911", 20, 50, 1)
    flipped = replace(
        with_corpus(sister, rating=9 - sister.corpus.rating), observers=9 - sister.observers
    )
    tasks = [task_with(flipped), task_with(sister, sister=False), task_with(sister)]
    misled, alone, helped = (
        findings(task, tmp_path / str(k)).summary.methods["kernel-ridge"].score
        for k, task in enumerate(tasks)
    )
    assert misled + 0.1 < alone < helped - 0.05
    assert tasks[0].identity().differences(tasks[2].identity().stored())
