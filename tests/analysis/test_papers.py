"""A paper's tables, figures and scores are in the reports of its own data sets alone."""

import io
import re
from dataclasses import replace

import pandas as pd
import pytest
from rich.console import Console
from small_texts import TRAIN, text_task
from studies import QUICK, demo_corpus, drive, small_task

from analysis.answer import answer
from analysis.page import write_report
from trainables.core.request import Request
from trainables.core.terminal import print_results
from trainables.datasets.hazumi.published import published_scores
from trainables.datasets.loading import prepare

OF_A_PAPER = re.compile(r"(?i)paper|published|sister|observer|hazumi|\bmint\b|(table|figure)[- ]\d")


def all_that_is_shown(task, folder):
    """Return the terminal's text, the page without its images, and the names of its files."""
    uri, console = f"sqlite:///{folder}/mlflow.db", Console(file=io.StringIO(), width=200)
    done = drive(task, folder, uri)
    print_results(console, done.summary, answer(done.summary, done.tables), {})
    page = re.sub(r"base64,[^\"]*", "", write_report(uri, folder).read_text())
    files = sorted(path.name for path in (folder / "report").iterdir())
    return "\n".join([*task.notes, console.file.getvalue(), page, *files])


def test_a_users_own_ratings(tmp_path):
    corpus = demo_corpus(10, 36, widths={"audio": 6})
    table = corpus.inputs.assign(who=corpus.user, liked=corpus.rating >= 5)
    table.to_csv(tmp_path / "t.csv", index=False)
    request = Request(str(tmp_path / "t.csv"), user="who", label="liked", overrides=QUICK)
    shown = all_that_is_shown(prepare(request), tmp_path)
    assert "folds.csv" in shown
    assert OF_A_PAPER.findall(shown) == []


def test_a_users_own_texts(tmp_path):
    TRAIN.to_csv(tmp_path / "t.csv", index=False)
    overrides = {"epochs": 1, "experiments": "all", "loss": "focal"}
    columns = {"text": "text", "label": "label", "language": "language"}
    request = Request(str(tmp_path / "t.csv"), space="demo", overrides=overrides, **columns)
    shown = all_that_is_shown(prepare(request), tmp_path)
    assert "languages.pdf" in shown
    assert "losses.csv" in shown
    assert OF_A_PAPER.findall(shown) == []


def test_hazumis(tmp_path):
    task = small_task(methods=["vnn"], space="paper", steps=2)
    task.dataset, task.published = "hazumi1902", published_scores("hazumi1902", ["all"])
    shown = all_that_is_shown(task, tmp_path)
    for part in ("0.622", "table-1.tex", "figure-1.pdf", "figure-3.pdf"):
        assert part in shown


def test_a_published_score_is_not_set_beside_one_with_other_inputs(tmp_path):
    task = small_task(methods=["vnn"], steps=2)  # and stored all the same, as format 1 did
    task.dataset, task.published = "hazumi1902", published_scores("hazumi1902", ["all"])
    task.synthetic, uri = False, f"sqlite:///{tmp_path}/mlflow.db"
    drive(task, tmp_path, uri)
    assert "The paper&#39;s scores are not shown" in write_report(uri, tmp_path).read_text()
    for table in ("results", "table-1"):
        assert "published" not in pd.read_csv(tmp_path / "report" / f"{table}.csv")


@pytest.mark.parametrize("synthetic", [False, True])
def test_mints_and_its_miniatures(tmp_path, synthetic):
    task = replace(
        text_task(epochs=1), dataset="demo-text" if synthetic else "mint", synthetic=synthetic
    )
    task.provenance = replace(task.provenance, test="test_labeled.csv")
    shown = all_that_is_shown(task, tmp_path)
    for part in ("table-2.tex", "table-3.tex", "figure-2.pdf", "figure-3.pdf"):
        assert part in shown
    assert ("0.616 <small>(the winner)" in shown) is ("0.748" in shown) is (not synthetic)
