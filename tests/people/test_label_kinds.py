"""Binary, graded and several classes: from reading the label to the report and the model."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from own_tables import MOODS, labelled, people, result, said, study, task_of
from sklearn import metrics
from small_sets import CONFIGS, WITH_FEATURES, fit
from studies import drive

from analysis.page import write_report
from trainables.core.trials import Search
from trainables.errors import StudyError
from trainables.labels.kinds import Binary, Classes, Graded
from trainables.models import load_model, predict
from trainables.people.preprocessing.standard import StandardInputs
from trainables.search.waves import propose
from trainables.tables.spreadsheets import predictions_as_file

KINDS = ["binary", "graded", "classes"]


@pytest.mark.parametrize("method", WITH_FEATURES)
@pytest.mark.parametrize(("kind", "least"), [("graded", 0.55), ("classes", 0.7)])
def test_every_method_learns_every_kind(method, kind, least):
    task = task_of(labelled(kind), method)
    config = propose(task.space.methods[method], [], 1, "seed")[0]
    if "steps" in config:
        config |= {"steps": (15,), "beta": 3e-3} | ({"alpha": 0.1} if "alpha" in config else {})
    assert task.evaluate(Search(method, "all"), [config], [], "cpu")[0].score > least


def macro_auc(own):
    used = own["label"].unique()
    return np.mean([metrics.roc_auc_score(own["label"] == c, own[f"p_{c}"]) for c in used])


@pytest.mark.parametrize("kind", KINDS)
def test_the_scores_follow_from_predictions_csv_and_the_model_gives_the_same(kind, tmp_path):
    table, uri = (
        labelled(kind, 14).sample(frac=1, random_state=0),
        f"sqlite:///{tmp_path}/mlflow.db",
    )
    training, new = table[table["person"] < "p12"], table[table["person"] >= "p12"]
    task = task_of(training, "metadacnn,kernel-ridge", new, steps=10, alpha=0.1, history=1)
    summary = drive(task, tmp_path, uri).summary
    assert (summary.label_kind, summary.exported) == (kind, "ensemble")

    rows, found = pd.read_csv(tmp_path / "predictions.csv"), summary.methods["ensemble"]
    assert rows["row"].tolist() == list(range(len(training)))
    assert rows["label"].tolist() == training["label"].tolist()
    assert rows["query"].tolist() == (training["time"] >= 10).tolist()
    assert rows["prediction"].equals(rows["ensemble"])
    rows = rows[rows["query"]]
    by_user = [own for _, own in rows.groupby("user") if own["label"].nunique() > 1]
    label, predicted = rows["label"], rows["prediction"]
    if kind == "binary":
        per_user = [metrics.roc_auc_score(own["label"], own["prediction"]) for own in by_user]
        pooled = {"brier": metrics.brier_score_loss(label, predicted)}
    elif kind == "graded":
        per_user = [own["label"].corr(own["prediction"]) for own in by_user]
        pooled = {
            "pooled_r2": metrics.r2_score(label, predicted),
            "mae": metrics.mean_absolute_error(label, predicted),
        }
        assert found.coverage == label.between(rows["low"], rows["high"]).mean()
        assert pooled["pooled_r2"] > 0.4
    else:
        per_user = list(map(macro_auc, by_user))
        pooled = {
            "balanced_accuracy": metrics.balanced_accuracy_score(label, predicted),
            "log_loss": metrics.log_loss(label, rows[[f"p_{mood}" for mood in sorted(MOODS)]]),
        }
    assert found.score == pytest.approx(np.mean(per_user))
    assert {name: found.pooled[name].score for name in pooled} == pytest.approx(pooled)

    again = predict(load_model(tmp_path), new, new[new["time"] < 10].sort_values("time"))
    scored = pd.read_csv(tmp_path / "test_predictions.csv")[again.columns].set_axis(new.index)
    pd.testing.assert_frame_equal(again, scored, atol=1e-3, check_dtype=False)

    page = re.sub(r'base64,[^"]*', "", write_report(uri, tmp_path).read_text())
    assert ("Pearson r" in page, "macro AUC" in page) == (kind == "graded", kind == "classes")


def test_a_graded_interval_holds_nine_labels_in_ten_with_or_without_support(tmp_path):
    found, new = result(tmp_path, labelled("graded", 90, 24)), labelled("graded", 300, 24, seed=1)
    assert found.coverage == pytest.approx(0.9, abs=0.03)
    later, widths = new[new["time"] >= 10], []
    for shots in (0, 2, 10):
        answer = predict(load_model(tmp_path), later, new[new["time"] < shots] if shots else None)
        within = later["label"].between(answer["low"], answer["high"])
        assert within.mean() == pytest.approx(0.9, abs=0.04)
        widths.append((answer["high"] - answer["low"]).mean())
    assert widths[0] > widths[1] > widths[2]


def test_a_graded_labels_unit_changes_nothing(tmp_path):
    table = labelled("graded")
    small, large = (
        study(tmp_path / str(unit), table.assign(label=table["label"] * unit)).tables["predictions"]
        for unit in (2**-20, 2**20)
    )
    np.testing.assert_allclose(small["prediction"] * 2**40, large["prediction"], rtol=1e-4)


@pytest.mark.parametrize(
    ("kind", "metric", "title", "key"),
    [
        ("graded", "MAE", "mean absolute error", "mae"),
        ("graded", "r2", "pooled R²", "pooled_r2"),
        ("classes", "log-loss", "log loss", "log_loss"),
        ("binary", "brier", "Brier score", "brier"),
    ],
)
def test_a_pooled_metric_is_searched_for_on_calibrated_predictions(
    kind, metric, title, key, tmp_path
):
    uri, task = (
        f"sqlite:///{tmp_path}/mlflow.db",
        task_of(labelled(kind, 20), options={"metric": metric}),
    )
    finished = drive(task, tmp_path, uri, trials=4)
    found, trials = finished.summary.methods["kernel-ridge"], finished.tables["trials"]
    assert (finished.summary.metric, found.score) == (title, found.pooled[key].score)
    assert found.best_inner_score == pytest.approx(found.score, rel=0.25)
    scores = trials[trials["fold"] == "all"].set_index("gamma")["inner_score"].abs()
    best = scores.idxmax() if metric == "r2" else scores.idxmin()
    assert found.recommended["gamma"] == best
    assert title in write_report(uri, tmp_path).read_text()


def with_labels(values):
    table, rng = people()
    return table.assign(label=rng.choice(values, len(table)))


@pytest.mark.parametrize(
    ("values", "wanted", "kind", "printed"),
    [
        ([1, 5], {}, Binary(5), "a binary label"),
        ([1, 2, 3], {}, Graded(), "a graded label from 1 to 3"),
        ([1, 2, 3], {"threshold": 3}, Binary(3), "positive when label is 3 or more"),
        ([1, 2, 99], {"label": "classes"}, Classes((1, 2, 99)), "3 classes: 1 ("),
        (["no", "yes"], {"label": "graded"}, Graded(), "from 0 to 1"),
        (["none", "Mild", "Mild", "MILD ", "bad"], {}, Classes(("bad", "Mild", "none")), "Mild ("),
        (["yes", "no", "maybe"], {}, Classes(("maybe", "no", "yes")), "3 classes"),
        (["T", "F", "N"], {}, Classes(("F", "N", "T")), "3 classes"),
        (["1", "2", "3+"], {"label": "classes"}, Classes(("1", "2", "3+")), "3+ ("),
        (["x", "y", "z"], {"positive_label": "X"}, Binary(2), "positive when label is x."),
        (["x", "y", "z"], {"positive_label": "x, z"}, Binary(1), "a binary label"),
    ],
)
def test_the_kind_follows_the_values_unless_it_is_named(values, wanted, kind, printed):
    task = task_of(with_labels(values), **wanted)
    assert task.protocol.kind == kind
    assert printed in said(task)


@pytest.mark.parametrize(
    ("values", "wanted", "message"),
    [
        ([1, 2, 3], {"label": "binary"}, "lowest positive one with --set threshold=N"),
        ([1, 2, 3], {"label": "graded", "threshold": 2}, "make a label binary, not graded"),
        (MOODS, {"label": "graded"}, "3 words .* which have no order"),
        (MOODS, {"positive_label": "sad"}, "must name some of the labels"),
        (np.arange(31), {"label": "classes"}, "takes up to 30 classes"),
        ([f"w{k}" for k in range(31)], {}, "takes up to 30, or numbers"),
        ([*MOODS, "NA"], {}, "is 'NA': the labels are calm, Glad and tense"),
        ([1, 2, 3], {"options": {"metric": "auc"}}, "kind is graded, so --metric takes r,"),
    ],
)
def test_a_label_that_cannot_be_read_as_asked_is_refused(values, wanted, message):
    with pytest.raises(StudyError, match=message):
        task_of(with_labels(values), **wanted)


def test_one_slip_of_the_keys_makes_no_third_class():
    table = with_labels(["like", "dislike"])
    table.loc[7, "label"] = "lkie"
    with pytest.raises(StudyError, match="row 8 after the header, column label is 'lkie'"):
        task_of(table)


def test_a_class_that_one_user_has_alone_breaks_nothing(tmp_path):
    table = labelled("classes")
    table.loc[[20, 21], "label"] = "=rare"
    found = study(tmp_path, table, "svc,metadacnn,kernel-ridge", steps=10)
    assert found.summary.methods["ensemble"].score > 0.7
    assert predictions_as_file(found.tables["predictions"])["label"][20] == "'=rare"


@pytest.mark.parametrize("kind", ["graded", "classes"])
@pytest.mark.parametrize(
    "leak",
    [
        lambda codes, rng: codes + rng.normal(0, 0.01, len(codes)),
        lambda codes, rng: np.char.add("group ", (codes * 7 % 5).astype(str)),
        lambda codes, rng: 1 * (codes == 4),
        lambda codes, rng: np.where(codes == 4, rng.normal(size=len(codes)), np.nan),
        lambda codes, rng: np.where(codes == 4, "2024-01-31", ""),
    ],
)
def test_a_column_made_from_any_kind_of_label_stops_the_study(kind, leak):
    table, rng = people()
    codes = rng.integers(0, 5, len(table))
    table = table.assign(label=codes, told=leak(codes, rng))
    with pytest.raises(StudyError, match=r"the column told .* so it was probably made from it"):
        task_of(table, label=kind)


@pytest.mark.parametrize("support", ["first", "rolling"])
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=2)
@given(st.integers(0, 10**6))
def test_random_labels_score_chance_whatever_else_the_table_holds(
    tmp_path_factory, kind, support, seed
):
    table, rng = people(30, 40, seed)
    codes = rng.integers(0, 2 if kind == "binary" else 4, len(table))
    table = table.assign(
        label=codes,
        song=np.char.add("s", rng.integers(0, 200, len(table)).astype(str)),
        room=np.char.add("r", rng.integers(0, 5, len(table)).astype(str)),
        half=rng.integers(0, 2, len(table)),
    ).sort_values(["half", "label"])
    table["serial"] = "q" + table.groupby("person").cumcount().astype(str)
    options = {"item": "song", "ignore": ["half"]}
    found = result(
        tmp_path_factory.mktemp("null"), table, options=options, label=kind, support=support
    )
    chance = 0 if kind == "graded" else 0.5
    for score in (found, found.new_items):
        assert abs(score.score - chance) <= np.ptp(score.interval) + 0.01
    if kind == "graded":
        assert -0.03 < found.pooled["pooled_r2"].score < 0.01
    else:
        accuracy = found.pooled["balanced_accuracy"].score
        assert accuracy == pytest.approx(1 / len(set(codes)), abs=0.06)


@pytest.mark.parametrize("kind", ["graded", "classes"])
def test_a_network_that_has_learnt_nothing_predicts_the_mean(kind):
    training = task_of(labelled(kind)).splitter.outer("all", StandardInputs).training
    scores = fit("vnn", [CONFIGS[1]], [1], training).score(training.rows)[0]
    assert training.kind.link(scores).mean(-1) == pytest.approx(training.target.mean(-1), abs=1e-3)


def test_a_fine_scale_takes_a_new_extreme_but_no_code_and_no_other_scale():
    table = labelled("graded", 14)
    training, new = table[:432], table[432:].copy()
    new.loc[440, "label"] = 1234.5
    assert len(task_of(training, test=new).protocol.cohort.tested) == 2
    for other in new.assign(label=new["label"] / 100), new.replace(1234.5, 999):
        with pytest.raises(StudyError, match=r"the study's labels were from|means no answer"):
            task_of(training, test=other)
