"""An exported model's signature and environment."""

import json
import subprocess
import sys
from importlib import metadata

import mlflow
import pandas as pd
import pytest
from own_tables import labelled, study
from processes import fetch, free_port, serving
from test_imports import IMPORTS, reached_from

from trainables.core.environment import LIBRARIES, WHEEL
from trainables.models import load_model, predict
from trainables.people.methods import METHODS


def diary(kind):
    table = labelled(kind).rename(columns={"person": "Person", "a": "Heart Rate"})
    return table.assign(song=table.index * 7 % 20, room=["Hall", "Lab", "Lab", None] * 108)


@pytest.fixture(scope="module", params=["binary", "graded", "classes"])
def exported(request, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("signed"), diary(request.param)
    study(folder, table, options={"item": "song"}, support="rolling")
    return folder / "model", table[:50].assign(label=table["label"].where(table["time"] < 30))


def test_the_signature_names_what_goes_in_and_what_comes_out(exported):
    folder, rows = exported
    model = mlflow.pyfunc.load_model(str(folder))
    inputs, outputs = model.metadata.signature.inputs, model.metadata.signature.outputs
    assert inputs.required_input_names() == ["Heart Rate", "b", "room"]
    assert inputs.optional_input_names() == ["Person", "time", "label", "song"]
    expected, answer = (
        predict(load_model(folder), rows),
        model.predict(rows.rename(columns=str.upper)),
    )
    if outputs.is_tensor_spec():
        assert answer.tolist() == expected["prediction"].tolist()
    else:
        assert outputs == mlflow.models.infer_signature(answer).inputs
        pd.testing.assert_frame_equal(answer, expected)


@pytest.mark.parametrize("exported", ["graded"], indirect=True)
def test_a_served_diary_gets_its_intervals(exported):
    (folder, rows), port = exported, free_port()
    expected = predict(load_model(folder), rows)
    records = json.dumps({"dataframe_records": json.loads(rows.to_json(orient="records"))})
    with serving(
        folder.parent, port, "/ping", "models", "serve", "-m", folder, "--env-manager", "local"
    ):
        for body, kind in (records, "application/json"), (rows.to_csv(index=False), "text/csv"):
            answer = json.loads(fetch(port, "/invocations", body.encode(), kind))["predictions"]
            pd.testing.assert_frame_equal(pd.DataFrame(answer), expected)


def test_the_environment_has_every_library_that_predicting_imports():
    owners = metadata.packages_distributions()
    modules = {
        name.partition(".")[0] for m in reached_from("trainables.predict") for name in IMPORTS[m]
    }
    needed = modules - sys.stdlib_module_names - {"trainables", "search_spaces"}
    assert "torch" in needed
    pinned = {*LIBRARIES, *(name for method in METHODS.values() for name in method.libraries())}
    assert [m for m in needed if not {o.lower() for o in owners[m]} & pinned] == []


@pytest.mark.parametrize("exported", ["classes"], indirect=True)
def test_the_wheel_in_the_model_installs_and_predicts(exported, tmp_path):
    folder, rows = exported
    requirements = (folder / "requirements.txt").read_text().split()
    assert {f"pandas=={pd.__version__}", f"./{WHEEL}"} <= set(requirements)
    install = "-m", "pip", "install", "--no-index", "--target", tmp_path, folder / WHEEL
    subprocess.run([sys.executable, *install], check=True, capture_output=True)
    rows.to_csv(tmp_path / "new.csv", index=False)
    script = (
        "import trainables.predict as p, os; assert p.__file__.startswith(os.getcwd()); p.main()"
    )
    subprocess.run(
        [sys.executable, "-c", script, folder, "new.csv", "--out", "p.csv"],
        check=True,
        cwd=tmp_path,
    )
    printed = pd.read_csv(tmp_path / "p.csv", index_col="row").rename_axis(None)
    pd.testing.assert_frame_equal(printed, predict(load_model(folder), rows))
