"""What format 1 stored still opens. fixtures/make_format_1.sh made the project folder."""

import html
import io
import json
import shutil
import tarfile
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from studies import drive

from analysis.page import write_report
from analysis.store import load_studies
from trainables.core.folder import default_path
from trainables.core.request import Request
from trainables.core.summary import INFLATED
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.models import load_model
from trainables.tables.reading import read_chunks


@pytest.fixture
def project(tmp_path):
    """Unpacked where it was not made, so it is also a project that has been moved."""
    with tarfile.open(Path(__file__).with_name("fixtures") / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path


def rounded(summary):
    """The last digit of a correlation depends on the processor."""
    return json.loads(json.dumps(summary), parse_float=lambda text: round(float(text), 10))


def stored_summary(folder):
    return json.loads((folder / "summary.json").read_text())


@pytest.mark.parametrize(
    ("study", "rows", "support", "expected"),
    [
        ("people", "new.csv", None, "shared.csv"),
        ("people", "new.csv", "support.csv", "adapted.csv"),
        ("text", "texts.csv", None, "text.csv"),
    ],
)
def test_its_models_predict_the_same(project, study, rows, support, expected):
    model = load_model(project / study)
    chunks = read_chunks(project / rows, model.columns)
    found = next(model.predict(chunks, project / rows, support and project / support))["prediction"]
    wanted = pd.read_csv(project / "expected" / expected)["prediction"]
    # The text model ran in bf16, which not every processor has.
    np.testing.assert_allclose(found, wanted, atol=0.03 if study == "text" else 1e-5)


def as_it_is_shown(markdown):
    """Format 1's CSV files held the cells as text."""
    header, _, *body = markdown.read_text().replace("\\", "").splitlines()[2:]
    lines = [line[2:-2].replace(" | ", "|") for line in (header, *body)]
    return pd.read_csv(io.StringIO("\n".join(lines)), sep="|")


def test_its_records_report_the_same_scores_and_mark_balanced_support(project):
    uri = f"sqlite:///{project}/mlflow.db"
    studies = load_studies(uri)
    assert [study.summary.stored() for study in studies] == [
        stored_summary(project / n) for n in ("people", "text")
    ]
    assert [len(study.trials) for study in studies] == [12, 2]
    page = html.unescape(write_report(uri, project / "again").read_text())
    assert page.count(INFLATED) == 1
    for name, chapter in (("people", "1-*"), ("text", "2-*")):
        for table in (project / name / "report").glob("*.csv"):
            before = pd.read_csv(table).rename(columns={"paper's configuration": "untuned"})
            if table.stem in ("table-2", "table-3"):  # MINT's, which had no score here
                assert not before["r"].str.contains(r"0\.").any()
                continue
            stem = "folds" if table.stem == "table-1" else table.stem
            (path,) = (project / "again" / "report").glob(f"{chapter}/{stem}.md")
            now = as_it_is_shown(path)
            pd.testing.assert_frame_equal(
                now[before.columns], before.replace(r"^'", "", regex=True)
            )


def test_a_per_user_study_cannot_go_on_so_it_is_left_whole(project):
    def contents():
        return {p: p.read_bytes() for p in (project / "people").rglob("[!.]*") if p.is_file()}

    before, roles = contents(), {"user": "person", "label": "liked", "order": "time"}
    task = prepare(Request(str(project / "ratings.csv"), **roles))
    with pytest.raises(StudyError, match=r"cannot be resumed or extended: .*support.* left whole"):
        drive(task, project / "people", f"sqlite:///{project}/mlflow.db", 4)
    assert contents() == before


def test_a_text_study_is_resumed_and_extended_in_its_own_run(project, monkeypatch):
    uri, before = f"sqlite:///{project}/mlflow.db", stored_summary(project / "text")
    options = {"text": "text", "label": "label", "space": "demo"}
    request = Request(
        str(project / "tweets.csv"), overrides={"top": 1, "experiments": "none"}, **options
    )
    monkeypatch.chdir(project)
    shutil.copytree("text", stored := Path("studies", "tweets-demo-0a1b2c"))
    assert default_path(prepare(request).identity()) == stored  # which the same command finds
    run = load_studies(uri)[1].run.info.run_id
    resumed = drive(prepare(request), project / "text", uri, 2)
    now, was = rounded(resumed.summary.stored()), rounded(before)
    assert [member["config"] for member in now["model"]] == was["methods"]["xlm-r"]["selected"]
    result, stored_result = now.pop("methods")["xlm-r"], was.pop("methods")["xlm-r"]
    assert now.pop("settings").items() >= was.pop("settings").items()
    assert now.items() >= was.items()
    for name in ("score", "selected", "recommended", "best_inner_score", "trials"):
        assert result[name] == stored_result[name]
    assert result["interval"] == pytest.approx(stored_result["interval"], abs=0.06)  # drawn afresh
    assert drive(prepare(request), project / "text", uri, 3).run_id == run
    assert len(load_studies(uri)[1].trials) == 3

    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    logged = mlflow.pyfunc.load_model(f"runs:/{load_studies(uri)[0].run.info.run_id}/model")
    wanted = pd.read_csv(project / "expected" / "shared.csv")["prediction"]
    np.testing.assert_allclose(logged.predict(pd.read_csv(project / "new.csv")), wanted, atol=1e-5)
