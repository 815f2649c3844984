"""One answer for each row, by command, by Python and served, from a model that holds no rows."""

import io
import json
import subprocess
import sys
import urllib.error

import mlflow
import numpy as np
import pandas as pd
import pytest
from processes import fetch, free_port, serving
from safetensors.numpy import load_file
from studies import QUICK, demo_corpus, findings

from trainables import models
from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.errors import StudyError, StudyWarning
from trainables.models import load_model
from trainables.people.preprocessing.grouped import GroupedInputs

CORPUS = demo_corpus(12, 36, widths={"audio": 12})
TABLE = CORPUS.inputs.round(3).assign(
    person=CORPUS.user, time=np.arange(432) // 2, liked=1 * (CORPUS.rating >= 5)
)
NEW = TABLE[360:].reset_index(drop=True)


def study(folder, **options):
    TABLE[:360].to_csv(folder / "train.csv", index=False)
    NEW.to_csv(folder / "test.csv", index=False)
    roles = {"user": "person", "label": "liked", "order": "time", "test": folder / "test.csv"}
    task = prepare(Request(str(folder / "train.csv"), **roles, **options))
    return task, findings(task, folder)


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    folder = tmp_path_factory.mktemp("default")
    return folder, *study(folder, overrides=QUICK | {"history": 1, "personal": 4})


def predict(folder, table, support=None):
    table.to_csv(folder / "in.csv", index=False)
    if support is not None:
        support.to_csv(folder / "support.csv", index=False)
    shots = None if support is None else folder / "support.csv"
    return models.predict(load_model(folder), folder / "in.csv", shots)["prediction"].to_numpy()


def test_the_default_model_holds_no_training_row_and_predicts_what_was_scored(default):
    folder, task, found = default
    rows = task.splitter.outer("all", GroupedInputs).training.rows.x
    arrays = load_file(folder / "model" / "weights.safetensors")
    assert "personal-gp/state/0/0/shared/centres" in arrays
    for name, array in arrays.items():
        assert len(rows) not in array.shape, name  # nothing for each row, such as its coefficient
        if array.shape[-1:] == rows.shape[1:] and array.ndim > 1:
            stored = array.reshape(-1, rows.shape[1])
            assert np.corrcoef(stored, rows)[: len(stored), len(stored) :].max() < 0.99, name

    shuffled = NEW.sample(frac=1, random_state=0)  # and its times are tied in pairs
    predicted = predict(folder, shuffled, NEW.groupby("person").head(10))
    scored = found.tables["test_predictions"]["ensemble"]
    np.testing.assert_allclose(predicted, scored[shuffled.index], atol=1e-5)


def test_with_no_person_a_rows_answer_ignores_its_neighbours(default):
    rows = NEW.drop(columns="person")
    alone = [predict(default[0], rows[k : k + 1])[0] for k in (0, 5, 40)]
    np.testing.assert_allclose(predict(default[0], rows)[[0, 5, 40]], alone, atol=1e-5)
    assert abs(predict(default[0], NEW)[5] - alone[1]) > 1e-3


def test_support_on_another_scale_or_of_a_stranger_is_named(default):
    folder, support = default[0], NEW.groupby("person").head(6)
    with pytest.raises(StudyError, match="column liked is '2': the study's labels were 0 and 1"):
        predict(folder, NEW, support.assign(liked=support["liked"] + 1))
    with pytest.raises(StudyError, match="user SYNTHETIC-012, and the input has synthetic-012"):
        predict(folder, NEW, support.replace("synthetic-012", "SYNTHETIC-012"))
    with pytest.warns(StudyWarning, match="whose rows are not used: ann"):
        predict(folder, NEW, support.replace("synthetic-012", "ann"))


def test_python_gives_an_answer_for_an_empty_record_and_takes_numbered_people(default):
    model = mlflow.pyfunc.load_model(str(default[0] / "model"))
    rows = NEW.assign(person=NEW.index // 36)
    np.testing.assert_allclose(model.predict(rows), predict(default[0], rows), atol=1e-6)
    gapped = model.predict(NEW.loc[[0, 40]].reindex([0, -1, 40]))
    np.testing.assert_allclose(gapped[[0, 2]], model.predict(NEW.loc[[0, 40]]), atol=1e-6)
    assert 0 < gapped[1] < 1


def test_served_as_json_or_csv(default):
    folder, port = default[0], free_port()
    rows = NEW[:4].drop(columns="liked").assign(person=["007", "7", "007", "7"])
    records, expected = rows.to_dict("records"), predict(folder, rows)

    def ask(body, kind="application/json"):
        body = body if isinstance(body, str) else json.dumps(body)
        return json.loads(fetch(port, "/invocations", body.encode(), kind))["predictions"]

    command = "models", "serve", "-m", folder / "model", "--env-manager", "local"
    with serving(folder, port, "/ping", *command):
        for answer in (
            ask(rows.to_csv(index=False), "text/csv"),
            ask({"dataframe_records": records}),
            ask({"inputs": records}),
            ask({"instances": records}),
            ask({"inputs": rows.to_dict("list")}),
        ):
            np.testing.assert_allclose(answer, expected, atol=1e-6)
        assert ask({"inputs": records[0]}) == pytest.approx(expected[:1], abs=1e-6)
        assert len(ask({"dataframe_records": [records[0], dict.fromkeys(rows), records[1]]})) == 3
        with pytest.raises(urllib.error.HTTPError) as refusal:
            ask({"dataframe_records": rows.drop(columns="audio_3").to_dict("records")})
        assert refusal.value.code == 400
        assert "has no column audio_3" in refusal.value.read().decode()


def test_a_model_imports_only_what_the_user_names_and_its_prints_stay_out(tmp_path, monkeypatch):
    (tmp_path / "chatty.py").write_text(
        "import os\nprint('imported')\nclass Model:\n"
        "    def fit(self, x, y): os.write(1, b'fitting, as C would say it\\n')\n"
        "    def predict(self, x): return print('scoring') or x[:, 0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    study(tmp_path, methods="chatty:Model", overrides=QUICK)

    def command(*more):
        arguments = [sys.executable, "-m", "trainables.predict", "model", "test.csv", *more]
        return subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)

    refused = command()
    assert (refused.returncode, refused.stdout, "imported" in refused.stderr) == (1, "", False)
    assert "would import and run chatty:Model" in refused.stderr
    printed = command("--method", "chatty:Model")
    assert pd.read_csv(io.StringIO(printed.stdout))["row"].tolist() == list(range(len(NEW)))
    assert "as C would say it" in printed.stderr

    with pytest.raises(StudyError, match="TRAINABLES_METHODS"):
        mlflow.pyfunc.load_model(str(tmp_path / "model"))
    monkeypatch.setenv("TRAINABLES_METHODS", "chatty:Model")
    assert len(mlflow.pyfunc.load_model(str(tmp_path / "model")).predict(NEW)) == len(NEW)
