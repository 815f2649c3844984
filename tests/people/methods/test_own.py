import json
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from studies import QUICK, demo_corpus, findings

from trainables import models
from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.models import load_model
from trainables.people.methods.own import OwnMethod

EXAMPLE, FOREST = "examples.logistic:Logistic", "sklearn.ensemble:RandomForestClassifier"


@pytest.fixture(scope="module")
def study(tmp_path_factory, tiny_encoder):
    """Ten users to tune on, and two more in a --test file, with every kind of method."""
    folder, corpus = tmp_path_factory.mktemp("own"), demo_corpus(12, 36)
    table = corpus.inputs.assign(who=corpus.user, at=range(len(corpus.user)), mood=corpus.rating)
    table["said"] = [f"sign{k % 8} en{9 + k % 13}" for k in table["at"]]
    table[:360].to_csv(folder / "train.csv", index=False)
    table[360:].to_csv(folder / "test.csv", index=False)
    overrides = {
        "threshold": 5,
        "steps": 8,
        "history": 1,
        "personal": 4,
        "n_estimators": "10",
        "components": 30,
    }
    request = Request(
        str(folder / "train.csv"),
        methods=["maml", "metadacnn", "svc", EXAMPLE, FOREST],
        overrides=QUICK | overrides | {"encoder": tiny_encoder, "encoder_layer": 1},
        user="who",
        label="mood",
        order="at",
        text="said",
        test=folder / "test.csv",
    )
    return folder, table[360:], findings(prepare(request), folder)


def predict(folder, table, support=None):
    table.to_csv(folder / "in.csv", index=False)
    if support is not None:
        support.to_csv(folder / "support.csv", index=False)
    model = load_model(folder, [EXAMPLE, FOREST])
    shots = None if support is None else folder / "support.csv"
    return models.predict(model, folder / "in.csv", shots)["prediction"].to_numpy()


def test_own_methods_are_searched_and_scored_like_any_other(study):
    methods = study[2].summary.methods
    assert set(methods[EXAMPLE].recommended) == {"rate", "noise"}
    assert methods[FOREST].recommended == {"n_estimators": 10}
    assert min(methods[EXAMPLE].score, methods[FOREST].score, methods[EXAMPLE].test.score) > 0.6


def test_a_fresh_process_predicts_what_the_study_did_and_starts_no_ray(study):
    folder, new, found = study
    new.groupby("who").head(10).to_csv(folder / "support.csv", index=False)
    shuffled = new.drop(columns="mood").reset_index(drop=True).sample(frac=1, random_state=0)
    shuffled.to_csv(folder / "in.csv", index=False)
    script = "import sys, trainables.predict as p; p.main(); assert 'ray' not in sys.modules"
    arguments = [
        folder / "model",
        folder / "in.csv",
        "--support",
        folder / "support.csv",
        "--method",
        f"{EXAMPLE},{FOREST}",
        "--out",
        folder / "p.csv",
    ]
    subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, cwd=Path(__file__).parents[3]
    )
    expected = found.tables["test_predictions"]["ensemble"][shuffled.index]
    np.testing.assert_allclose(pd.read_csv(folder / "p.csv")["prediction"], expected, atol=5e-3)
    suffixes = {path.suffix for path in (folder / "model").iterdir()}
    assert suffixes == {"", ".json", ".safetensors", ".txt", ".yaml", ".whl"}


def test_support_adapts_its_own_user_alone(study):
    folder, new, _ = study
    shared, glad = predict(folder, new), predict(folder, new, new[:6].assign(mood=7))
    assert (glad[:36] > shared[:36]).all()
    np.testing.assert_array_equal(glad[36:], shared[36:])
    alone = predict(folder, new[:1].drop(columns=["who", "at", "mood"]))
    assert alone == pytest.approx(shared[:1], abs=5e-3)


def test_bad_input_to_a_model_is_named(study, tmp_path):
    folder, new, _ = study
    with pytest.raises(StudyError, match="has no column audio_3"):
        predict(folder, new.drop(columns="audio_3"))
    with pytest.raises(StudyError, match="both files need the column who"):
        predict(folder, new, new[:6].drop(columns="who"))
    with pytest.raises(StudyError, match="is not a model"):
        load_model(tmp_path)
    (tmp_path / "model.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(StudyError, match="has format 3; this release reads up to 2"):
        load_model(tmp_path)


def test_an_own_method_reaches_a_worker_that_cannot_import_it(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text("class M:\n    fit = predict = lambda self: 'here'\n")
    monkeypatch.syspath_prepend(tmp_path)
    sent = cloudpickle.dumps(OwnMethod("mine:M"))
    (tmp_path / "mine.py").unlink()
    monkeypatch.delitem(sys.modules, "mine")
    assert cloudpickle.loads(sent)._source.builder({}, 0)().fit() == "here"
    with pytest.raises(StudyError, match="cannot load the method mine:M"):
        OwnMethod("mine:M")
    with pytest.raises(StudyError, match="needs a method fit"):
        OwnMethod("pathlib:Path")


def test_the_docs_show_the_tested_example():
    root = Path(__file__).parents[3]
    code = (root / "examples" / "logistic.py").read_text()
    assert code[code.index("import torch") :] in (root / "docs" / "own-method.md").read_text()
