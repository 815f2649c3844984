"""A user's table of texts, by default: its label's kind, its folds, and its report."""

import numpy as np
import pandas as pd
import pytest
from studies import drive, findings

from analysis.page import write_report
from trainables.core.request import Request
from trainables.datasets.demo_texts import demo_texts
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.models import load_model, predict
from trainables.text.protocol import FINAL

TABLE = demo_texts(1500)[0].query("language == 'English'").reset_index(drop=True)
WORDS = np.array(["cold", "mild", "warm"])[pd.qcut(TABLE["label"], 3, labels=False)]


def task_of(table, overrides=None, **options):
    overrides = {"encoder": "demo"} | (overrides or {})
    return prepare(
        Request("t", frame=table, text="text", label="label", overrides=overrides, **options)
    )


@pytest.mark.parametrize(
    ("label", "kind", "metric"),
    [
        (TABLE["label"] * 100, "graded", "Pearson r"),
        (np.where(WORDS == "warm", "Yes", "no"), "binary", "AUC"),
        (WORDS, "classes", "macro AUC"),
    ],
)
def test_any_label_is_cross_validated_reported_and_predicted(tmp_path, label, kind, metric):
    table, uri = TABLE.assign(label=label), f"sqlite:///{tmp_path}/mlflow.db"
    overrides = {"folds": 2, "epochs": 1, "fine_tunes": 1}
    done = drive(task_of(table, overrides, methods=["all"]), tmp_path, uri, 1)
    summary, held_out = done.summary, done.tables["predictions"]
    assert (summary.label_kind, summary.metric) == (kind, f"{metric} on held-out texts")
    assert summary.methods["head"].beats_chance and summary.methods["fine-tune"].beats_chance
    assert summary.methods["ensemble"].over_mean.interval[0] > 0
    assert held_out["row"].tolist() == list(range(len(table)))
    assert f"its {metric} on held-out texts" in write_report(uri, tmp_path).read_text()
    predicted = predict(load_model(tmp_path), table)
    assert set(predicted) < set(held_out)
    if kind == "classes":
        np.testing.assert_allclose(predicted[["p_cold", "p_mild", "p_warm"]].sum(axis=1), 1)
        assert (predicted["prediction"] == label).mean() > 0.5
    else:
        assert predicted["prediction"].corr(held_out["prediction"]) > 0.6


def test_a_small_table_gets_five_folds_of_heads_and_coin_flips_score_at_chance(tmp_path):
    scores = []
    for seed in range(4):
        task = task_of(TABLE.assign(label=np.random.default_rng(seed).random(len(TABLE))))
        assert (list(task.methods), len(task.protocol.scored_folds)) == (["head"], 5)
        result = findings(task, tmp_path / str(seed), 4).summary.methods["head"]
        assert not (result.beats_chance or result.recommended)
        scores.append(result.score)
    assert abs(np.mean(scores)) < 0.1


def test_a_folds_labels_never_reach_its_own_predictions(tmp_path):
    table, options = TABLE.assign(part=TABLE.index % 3), {"fold": "part", "metric": "mae"}
    changed = table.assign(label=table["label"].mask(table["part"] == 0, 6 - table["label"]))
    before, after = (
        findings(task_of(own, {"epochs": 0.5}, **options), tmp_path / name, 3).tables["predictions"]
        for name, own in (("a", table), ("b", changed))
    )
    is_same = before["prediction"] == after["prediction"]
    assert is_same[table["part"] == 0].all()
    assert is_same[table["part"] == 1].mean() < 0.2


def test_an_items_texts_stay_together_in_every_split():
    table = TABLE.assign(story=TABLE.index % 40)
    task = task_of(table, item="story", methods=["all"])
    for search in task.searches():
        splits = [
            task.protocol.whole(search.fold),
            *task.protocol.splits(search.fold, "5-fold", ()),
        ]
        for split in [*splits, task.methods["fine-tune"].split(search)]:
            assert not set(split.originals % 40) & set(split.scored % 40)
            assert not set(split.originals) & set(task.protocol.folds[search.fold])
    assert len(task.protocol.whole(FINAL).originals) == len(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"item": "few"}, "3 groups of texts.*--fold few"),
        ({"fold": "many"}, "2 to 20 values.*--item many"),
        (
            {"fold": "few", "item": "many"},
            "a fold repeats the training texts, or shares their items",
        ),
        ({"fold": "label"}, "two roles"),
        ({"metric": "auc"}, "the label's kind is graded"),
    ],
)
def test_what_cannot_be_split_or_scored_is_refused(options, message):
    with pytest.raises(StudyError, match=message):
        task_of(TABLE.assign(few=TABLE.index % 3, many=TABLE.index % 40), **options)


def test_a_test_file_with_another_class_is_refused():
    table, test = TABLE.assign(label=WORDS)[:150], TABLE.assign(label="hot")[150:]
    with pytest.raises(StudyError, match="the labels are cold, mild and warm"):
        task_of(table, test="test", test_frame=test)
