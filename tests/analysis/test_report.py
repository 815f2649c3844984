import html
import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from rich.console import Console
from studies import drive, small_task, with_corpus

from analysis.page import write_report
from analysis.pairing import difference, families, obstacle
from analysis.store import load_studies
from analysis.tables import Table
from trainables.core.summary import INFLATED
from trainables.core.terminal import print_results
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.errors import StudyError
from trainables.tracking import client as tracking_client

AWKWARD = "<b>&a_b%|'q\"$x^{$"
CHANGES = [{}, {"modalities": "audio"}, {"personal": 0}, {"support_size": 4}]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A study, three variants and another seed, on a data set with awkward names."""
    folder, data = tmp_path_factory.mktemp("store"), demo_dialogues(10, 36)
    users = np.array([f"={AWKWARD}{name[-4:]}" for name in data.corpus.user])
    data, uri = with_corpus(data, name=AWKWARD, user=users), f"sqlite:///{folder}/mlflow.db"
    for k, change in enumerate(CHANGES):
        task = (
            small_task(data, **change) if k else small_task(data, ["kernel-ridge", "vnn"], steps=2)
        )
        task.space = replace(task.space, overrides=change)
        drive(task, folder / str(k), uri, 1 if k else 4)
    drive(small_task(data, seed=1), folder / "seed", uri, 1)
    return uri, folder


@pytest.fixture(scope="module")
def report(stored):
    uri, folder = stored
    page = write_report(uri, folder / "report", dataset=AWKWARD)
    return page.read_text(), next((folder / "report" / "report").glob("1-*"))


def test_every_page_of_trials_is_read(stored, monkeypatch):
    monkeypatch.setattr(tracking_client, "PAGE", 2)
    studies = load_studies(stored[0])
    assert [len(study.trials) for study in studies] == [24, 3, 3, 3, 3]


def test_tables_are_rebuilt_from_mlflow_alone(stored, report):
    base, audio, *_ = load_studies(stored[0])
    for name, column, expected in (
        ("folds", "all users", [base.methods[name].score for name in base.summary.modelled]),
        (
            "modalities",
            "kernel-ridge",
            [study.methods["kernel-ridge"].score for study in (audio, base)],
        ),
    ):
        cells = pd.read_csv(report[1] / f"{name}.csv")[column]
        assert cells.tolist() == pytest.approx(expected, abs=1e-6)
    method = "Of 4 trials on 2 inner folds"
    assert method in (report[1] / "folds.md").read_text()
    assert report[0].count(method) == 1
    for figure in ("labels", "optimism", "search-1", "support-size"):
        assert (report[1] / f"{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_studies_are_paired_only_on_the_same_data_folds_and_protocol(stored, report):
    base, audio, personal, size, seed = studies = load_studies(stored[0])
    assert [[s for _, s in family.variants] for family in families(studies)] == [
        [audio, personal, size],
        [],
    ]
    other = replace(audio, summary=audio.summary.model_copy(update={"labels": "0"}))
    assert [obstacle(base, study) for study in (audio, size, seed, other)] == [
        "",
        "the protocols differ in support_size",
        "the folds differ",
        "the data differ",
    ]
    with pytest.raises(ValueError, match="cannot be paired"):
        difference(base, "vnn", seed, "kernel-ridge")
    assert "not paired: the protocols differ" in report[0]
    assert "seed 0: the folds differ" in report[0]


def test_names_stay_text(report):
    page, folder = report
    assert "<b>" not in page
    assert "inflated" not in page
    assert f"={AWKWARD}-001" in html.unescape(page)
    assert 'src="http' not in page
    assert sorted(pd.read_csv(folder / "users.csv")["user"])[0] == f"'={AWKWARD}-001"
    assert r"=\<b\>\&a\_b%\|" in (folder / "users.md").read_text()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_every_table_compiles(report, tmp_path):
    Table("t", "~\\", "#", pd.DataFrame({"a": ["[x]", "*y"]})).save(tmp_path / "odd")
    Table("t", "Long", "", pd.DataFrame({"a": range(300)})).save(tmp_path / "long")
    tables = [tmp_path / "odd.tex", tmp_path / "long.tex", *report[1].glob("*.tex")]
    body = "\\clearpage\n".join(path.read_text() for path in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx,longtable}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-interaction=batchmode", "all.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, (tmp_path / "all.log").read_text()
    assert "Float too large" not in (tmp_path / "all.log").read_text()


def test_an_absent_store_or_data_set_is_named(stored, tmp_path):
    with pytest.raises(StudyError, match="no MLflow store"):
        write_report(f"sqlite:///{tmp_path}/none.db", tmp_path)
    with pytest.raises(StudyError, match="no finished study of x' or"):
        write_report(stored[0], tmp_path, dataset="x' or '1'='1")


def test_every_score_from_balanced_support_is_marked_as_inflated(tmp_path):
    uri, task = f"sqlite:///{tmp_path}/mlflow.db", small_task(support="balanced")
    summary = drive(task, tmp_path, uri).summary
    found = summary.methods["kernel-ridge"]
    assert summary.inflated is found.inflated is found.untuned.inflated is True
    console = Console(record=True, width=200, quiet=False, file=io.StringIO())
    print_results(console, summary, [], {})
    assert console.export_text().count("(inflated)") == 3  # over each column of scores
    (study,) = load_studies(uri)
    runs = study.client.search_runs([study.run.info.experiment_id])
    assert {run.data.tags["inflated"] for run in runs} == {"true"}
    assert INFLATED in html.unescape(write_report(uri, tmp_path).read_text())
    for table in (tmp_path / "report").glob("*.csv"):
        if table.stem != "model":  # which has no score
            assert set(pd.read_csv(table)["note"]) == {"inflated"}
