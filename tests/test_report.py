import html
import io
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from studies import drive, small_task

from analysis import store
from analysis.page import write_report
from analysis.pairing import difference, families, obstacle
from analysis.sentiment_tables import in_words
from analysis.statistics import correlations, holm, mean_interval, paired_tests
from analysis.tables import Table
from trainables.ablations import variants
from trainables.closing import print_closing
from trainables.errors import StudyError
from trainables.request import Request
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.setup import prepare

AWKWARD = "<b>&a_b%|'q\"$x^{$"
CHANGES = [{}, {"modalities": "audio"}, {"personal": 0}, {"support_size": 4}]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """A study, three variants and another seed, on a data set with awkward names."""
    folder, corpus = tmp_path_factory.mktemp("store"), demo_corpus(10, 36)
    corpus = replace(
        corpus, name=AWKWARD, user=np.array([f"={AWKWARD}{name[-4:]}" for name in corpus.user])
    )
    uri, methods = f"sqlite:///{folder}/mlflow.db", ["kernel-ridge", "vnn"]
    for k, change in enumerate(CHANGES):
        task = small_task(corpus, methods[: 1 if k else 2], **change, **({} if k else {"steps": 2}))
        drive(task, folder / str(k), uri, 1 if k else 4, **change)
    drive(small_task(corpus, seed=1), folder / "seed", uri, 1)
    return uri, folder


@pytest.fixture(scope="module")
def report(stored):
    uri, folder = stored
    page = write_report(uri, folder / "report", dataset=AWKWARD)
    return page.read_text(), next((folder / "report" / "report").glob("1-*"))


def test_every_page_of_trials_is_read(stored, monkeypatch):
    monkeypatch.setattr(store, "PAGE", 2)
    studies = store.load_studies(stored[0])
    assert [len(study.trials) for study in studies] == [24, 3, 3, 3, 3]


def test_tables_are_rebuilt_from_mlflow_alone(stored, report):
    base, audio, *_ = store.load_studies(stored[0])
    for name, column, expected in (
        ("table-1", "all users", [found["score"] for found in base.methods.values()]),
        (
            "table-2",
            "kernel-ridge",
            [study.methods["kernel-ridge"]["score"] for study in (audio, base)],
        ),
    ):
        cells = pd.read_csv(report[1] / f"{name}.csv")[column]
        assert [cell.split()[0] for cell in cells] == [f"{score:.3f}" for score in expected]
    assert "top 2 of 4 trials by 2 inner folds" in (report[1] / "table-1.md").read_text()
    for figure in ("figure-1", "figure-3", "optimism", "search-1", "support-size"):
        assert (report[1] / f"{figure}.pdf").read_bytes().startswith(b"%PDF")


def test_studies_are_paired_only_on_the_same_data_folds_and_protocol(stored, report):
    base, audio, personal, size, seed = studies = store.load_studies(stored[0])
    assert [[s for _, s in family.variants] for family in families(studies)] == [
        [audio, personal, size],
        [],
    ]
    other = replace(audio, summary=audio.summary | {"labels": "0"})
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
    tables = [tmp_path / "odd.tex", *report[1].glob("*.tex")]
    body = "\\clearpage\n".join(path.read_text() for path in tables)
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}")
    done = subprocess.run(
        ["pdflatex", "-interaction=batchmode", "all.tex"], cwd=tmp_path, capture_output=True
    )
    assert done.returncode == 0, (tmp_path / "all.log").read_text()


def test_an_absent_store_or_data_set_is_named(stored, tmp_path):
    with pytest.raises(StudyError, match="no MLflow store"):
        write_report(f"sqlite:///{tmp_path}/none.db", tmp_path)
    with pytest.raises(StudyError, match="no finished study of x' or"):
        write_report(stored[0], tmp_path, dataset="x' or '1'='1")


def test_ablations_change_one_thing_each():
    found = variants(
        small_task(methods=["metadacnn"]), Request("demo", ablate="all", overrides={"a": 1})
    )
    assert [name for name, _ in found] == [
        "modalities=audio",
        "modalities=linguistic",
        "modalities=video",
        "support=balanced",
        "support_size=2",
        "support_size=6",
        "support_size=20",
        "alpha=0",
        "target=label",
        "observers=0",
        "history=0",
        "personal=0",
        "top=1",
    ]
    assert found[0][1].overrides == {"a": 1, "modalities": "audio"}


def test_the_ablation_of_adaptation_and_a_setting_leave_an_own_methods_arguments_alone(
    tmp_path, monkeypatch
):
    (tmp_path / "ridged.py").write_text(
        "class M:\n    space = {'alpha': 2, 'threshold': 0.5}\n"
        "    def __init__(self, alpha, threshold): ...\n    fit = predict = print\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    request = Request(
        "demo", methods="metadacnn,ridged:M", ablate="adaptation", overrides={"threshold": 4}
    )
    ((_, variant),) = variants(prepare(request), request)
    task = prepare(variant)
    own = {name: p.value for name, p in task.space.methods["ridged:M"].items()}
    assert own == {"alpha": 2, "threshold": 0.5}
    assert (task.space.methods["metadacnn"]["alpha"].value, task.cohort.threshold) == (0, 4)

    alone = replace(request, methods="ridged:M", overrides={"ridged:M.threshold": "0.1"})
    assert prepare(alone).space.methods["ridged:M"]["threshold"].value == 0.1
    assert variants(prepare(alone), alone) == []


def test_every_score_from_balanced_support_is_marked_as_inflated(tmp_path):
    uri, task = f"sqlite:///{tmp_path}/mlflow.db", small_task(support="balanced")
    summary = drive(task, tmp_path, uri, support="balanced").summary
    found = summary["methods"]["kernel-ridge"]
    assert summary["inflated"] is found["inflated"] is found["untuned"]["inflated"] is True
    console = Console(record=True, width=200, quiet=False, file=io.StringIO())
    print_closing(console, summary)
    assert console.export_text().count("(inflated)") == 3  # over each column of scores
    (study,) = store.load_studies(uri)
    runs = study.client.search_runs([study.run.info.experiment_id])
    assert {run.data.tags["inflated"] for run in runs} == {"true"}
    assert store.INFLATED in html.unescape(write_report(uri, tmp_path).read_text())
    for table in (tmp_path / "report").glob("*.csv"):
        assert set(pd.read_csv(table)["note"]) == {"inflated"}


def test_a_difference_for_one_user_lies_within_its_interval():
    test = paired_tests({("a", "b"): pd.Series([-0.3])}).iloc[0]
    assert (test["low"], test["high"], test["supported"]) == (-1, 1, False)


def test_holm_and_a_paired_test_by_hand():
    np.testing.assert_allclose(holm([0.04, 0.01, 0.03, 0.5]), [0.09, 0.04, 0.09, 0.5])
    # Mean 2 and standard error 1/√3, so t = 2√3 on 2 degrees of freedom: p = 1 - t/√(2 + t²).
    tests = paired_tests({("a", "b"): pd.Series([1, 2, 3, None]), ("a", "c"): pd.Series([0, 0, 0])})
    np.testing.assert_allclose(tests["p"], [2 * (1 - (12 / 14) ** 0.5), 1])


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_holm_keeps_the_order_and_lies_between_raw_and_bonferroni(p):
    adjusted, p = holm(p), np.array(p)
    assert ((p <= adjusted) & (adjusted <= p * len(p))).all()
    assert (np.diff(adjusted[np.argsort(p)]) >= 0).all()


def test_an_interval_has_the_textbook_width():
    values = np.random.default_rng(0).normal(0.7, 0.1, 200)
    half = 1.96 * values.std() / 200**0.5
    assert mean_interval(values) == pytest.approx(
        (values.mean() - half, values.mean() + half), abs=1e-3
    )


def test_pooled_and_averaged_r_differ_when_languages_differ_in_their_mean():
    label = np.tile([1.0, 2, 3, 4], 10)
    rows = [
        pd.DataFrame({"language": k, "label": label + at, "prediction": label})
        for k, at in (("a", 0), ("b", 9))
    ]
    r = correlations(pd.concat(rows, ignore_index=True), ["a"]).set_index("group")["r"]
    assert r["all, averaged"] == r["unseen, pooled"] == pytest.approx(1)
    assert r["all, pooled"] == pytest.approx((1.25 / (1.25 + 4.5**2)) ** 0.5)


def test_the_report_claims_only_what_the_data_support():
    noise = pd.Series(np.tile([0.1, -0.1], 10))
    tests = paired_tests({("a", "b"): noise - 0.2, ("a", "c"): noise + 0.01})
    assert in_words(tests) == (
        "The data support, at the 5% level: b beats a. The other differences could be chance."
    )
    assert in_words(tests[1:]) == "The data support none of these differences at the 5% level."
