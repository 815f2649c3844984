"""`run_study` on a DataFrame, with a real Ray."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from own_tables import labelled, study
from studies import QUICK

from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.run import run_study

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_dataframe_goes_in_and_predictions_join_back(tmp_path, monkeypatch):
    (tmp_path / "weights.txt").write_text("1 0")
    (tmp_path / "from_a_file.py").write_text(
        "import numpy as np\nclass M:\n"
        "    def fit(self, x, y): self.weights = np.loadtxt('weights.txt')\n"
        "    def predict(self, x): return x @ self.weights\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    table = labelled("graded", 14).sample(frac=1, random_state=0).rename(index="visit {}".format)
    frame, new = table[table["person"] < "p12"].copy(), table[table["person"] >= "p12"]
    frame.iloc[3] = None
    before = frame.copy()
    roles = {"user": "person", "label": "label", "order": "time", "test": new}
    results = run_study(frame, methods="from_a_file:M", overrides=QUICK, quiet=True, **roles)
    pd.testing.assert_frame_equal(frame, before)

    assert results.scores["score"]["from_a_file:M"] > 0.5
    assert results.predictions["row"].tolist() == [k for k in range(len(frame)) if k != 3]
    joined = frame.dropna().join(results.predictions.add_suffix(" again"))
    assert joined["label"].tolist() == joined["label again"].tolist()
    on_disk = pd.read_csv(results.out / "predictions.csv")
    np.testing.assert_allclose(on_disk["prediction"], results.predictions["prediction"])

    answer = results.predict(new, support=new[new["time"] < 10])
    scored = results.tables["test_predictions"][["prediction", "low", "high"]]
    pd.testing.assert_frame_equal(answer, scored, atol=1e-3)


@pytest.mark.parametrize("form", ["csv", "parquet", "index"])
def test_a_dataframe_and_its_file_are_one_study(form, tmp_path):
    table = pd.read_csv(EXAMPLES / "meals.csv", parse_dates=["time"]).astype({"place": "category"})
    roles = {"user": "person", "label": "rating", "order": "time", "item": "dish"}
    if form == "index":
        other = Request("meals", frame=table.set_index(["person", "time"]), **roles)
    else:
        getattr(table, f"to_{form}")(tmp_path / f"meals.{form}")
        other = Request(str(tmp_path / f"meals.{form}"), **roles)
    assert prepare(other).identity() == prepare(Request("meals", frame=table, **roles)).identity()


def test_rows_keep_their_numbers_when_others_are_left_out(tmp_path):
    table = labelled("graded")
    total = pd.DataFrame({"person": ["Total"], "label": table["label"].sum()})
    messy = pd.concat([table[:5], total, table[5:], table[:40]], ignore_index=True)
    rows = study(tmp_path, messy).tables["predictions"]
    assert len(rows) == len(table)
    assert rows["label"].tolist() == messy["label"][rows["row"]].tolist()


def test_the_example_table_is_what_its_script_makes():
    made = runpy.run_path(str(EXAMPLES / "make_meals.py"))["meals"]()
    assert made.to_csv(index=False) == (EXAMPLES / "meals.csv").read_text()
