"""The report, the terminal and MLflow say first what a study found."""

import html
import json
from urllib.parse import parse_qs

import numpy as np
import pandas as pd
import pytest
from own_tables import labelled, study, task_of
from studies import drive

from analysis.answer import answer
from analysis.cells import Number
from analysis.exported import NOTHING
from analysis.page import write_report
from analysis.tables import Table
from trainables.tracking.client import connect, every_run
from trainables.tracking.overview import present

AWKWARD = "<i>a*[x](y)"


def table_with_signal():
    """The label follows one feature, more strongly in some users than in others."""
    table = labelled("graded", users=20).rename(columns={"a": AWKWARD})
    table["label"] += 60 * table[AWKWARD] * np.repeat([1, -1] * 10, 36)
    return table.assign(note=[f"entry {k} of a long diary" for k in table.index])


def concluded(folder, table, trials=4):
    uri = f"sqlite:///{folder}/mlflow.db"
    done = drive(task_of(table, "linear,trees"), folder / "s", uri, trials)
    sentences, report = answer(done.summary, done.tables), write_report(uri, folder / "s")
    return done, sentences, report, present(uri, done.run_id, done.summary, sentences, report)


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("found")
    return folder, *concluded(folder, table_with_signal())


def test_it_says_what_was_predicted_from_what_and_how_well(found):
    _, done, sentences, report, _ = found
    question, chance, mean, winner, tuning, model = sentences
    assert question.startswith("The study predicts label (graded) for new users")
    assert f"from {AWKWARD}, b." in question
    assert question.endswith("note.")  # which was left out
    assert chance.startswith("The model beats chance")
    assert str(done.summary.methods["ensemble"]) in chance
    assert mean.startswith("It beats mean")
    assert "linear" in winner
    assert tuning.startswith("Tuning ")
    first = done.summary.model[0]
    assert f"trial {first.trial} of {first.method}, with " in model
    assert all(f"{name}=" in model for name in first.config)
    page = html.unescape(report.read_text())
    assert page.index(model) < page.index("<h2")
    assert "<i>" not in report.read_text()


def test_the_feature_that_matters_and_what_labels_add(found):
    importance, support = (found[1].tables[name] for name in ("importance", "support"))
    assert importance["feature"].tolist() == [AWKWARD, "b"]
    assert abs(importance["loss"].iloc[1]) < 0.03 < 0.25 < importance["low"].iloc[0]
    assert support["labels"].tolist() == [0, 1, 2, 5, 10]
    assert support["score"].iloc[-1] == pytest.approx(found[1].summary.methods["ensemble"].score)
    assert support["low"].iloc[-1] > 0.1
    assert support["pooled_mean"].iloc[0] < 0.01 < support["pooled_mean"].iloc[-1]


def test_the_worst_served_users_come_first(found):
    worst = pd.read_csv(found[3].with_name("report") / "failures.csv")
    users = found[1].tables["users"].nsmallest(len(worst), "ensemble")
    assert worst["user"].tolist() == users["user"].tolist()
    assert worst["Pearson r"].tolist() == pytest.approx(users["ensemble"].tolist(), abs=1e-5)


def recommended(client, run):
    runs = every_run(client, [run.info.experiment_id], recommended="true")
    return {
        (own.data.tags["method"], own.data.tags["fold"], own.data.tags["trial"]) for own in runs
    }


def test_mlflow_opens_on_the_exported_trials_and_no_others(found):
    folder, done, sentences, report, page = found
    client = connect(f"sqlite:///{folder}/mlflow.db")
    run, result = client.get_run(done.run_id), done.summary.methods["ensemble"]
    assert [run.data.metrics[f"score{end}"] for end in ("", "_low", "_high")] == [
        result.score,
        *result.interval,
    ]
    assert run.data.tags["metric"] == "mean per-user Pearson r"
    assert r"&lt;i>a\*\[x\](y)" in run.data.tags["mlflow.note.content"]
    assert {"report.html", "predictions.csv"} <= {
        a.path for a in client.list_artifacts(done.run_id)
    }

    (key,) = parse_qs(page)["viewStateShareKey"]
    tags = client.get_experiment(run.info.experiment_id).tags
    view = json.loads(tags[f"mlflow.sharedViewState.{key}"])
    shown = client.search_runs([run.info.experiment_id], view["searchFilter"])
    assert len(shown) == len(done.summary.model)
    assert "metrics.`inner_score`" in view["selectedColumns"]
    assert next(iter(client.get_run(shown[0].info.run_id).data.metrics)) == "inner_score"

    # As if a shorter run of the study had exported another trial
    stale = next(every_run(client, [run.info.experiment_id], fold="fold-1")).info.run_id
    for tag in ("recommended", "share"):
        client.set_tag(stale, tag, "true")
    present(f"sqlite:///{folder}/mlflow.db", done.run_id, done.summary, sentences, report)
    assert recommended(client, run) == {(m.method, "all", str(m.trial)) for m in done.summary.model}


def test_a_model_at_chance_says_so_and_recommends_nothing(tmp_path):
    table = labelled("binary", users=20)
    table["label"] = np.random.default_rng(1).permutation(table["label"])
    done, sentences, report, page = concluded(tmp_path, table, 2)
    assert sentences[1].startswith("The model is no better than chance")
    assert not sentences[2].startswith("It beats")
    assert sentences[3:] == [NOTHING]
    assert "shrinkage=" not in report.read_text()
    assert "No feature clearly matters." in report.read_text()
    assert f"/runs/{done.run_id}?" in page
    client = connect(f"sqlite:///{tmp_path}/mlflow.db")
    assert recommended(client, client.get_run(done.run_id)) == set()


def test_under_a_pooled_metric_users_levels_alone_are_no_finding(tmp_path):
    table = labelled("graded", users=20)
    table[["a", "b"]] = np.random.default_rng(1).normal(size=(len(table), 2))
    found = study(tmp_path, table, "linear", options={"metric": "r2"})
    assert found.summary.methods["linear"].interval[0] > 0
    assert answer(found.summary, found.tables)[1].startswith(
        "The features do no better than chance"
    )


def test_a_csv_cell_is_a_number(tmp_path):
    cells = {"name": ["=a", "b", "c"], "gain": [Number(-0.25, "+.1f", (-1, 2)), "failed", None]}
    Table("t", "", "", pd.DataFrame(cells)).save(tmp_path / "t")
    assert (tmp_path / "t.csv").read_text().splitlines() == [
        "name,gain,gain low,gain high,gain note",
        "'=a,-0.25,-1,2,",
        "b,,,,failed",
        "c,,,,",
    ]
