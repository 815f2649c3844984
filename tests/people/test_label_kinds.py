"""The label's kind and the metric are passed in, and nothing else assumes 0, 1 and AUC."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import QUICK, demo_corpus, drive, findings

from analysis.page import write_report
from trainables.core.request import Request
from trainables.labels.kinds import Graded
from trainables.labels.metrics import AreaUnderCurve
from trainables.models import load_model
from trainables.people.settings import Settings
from trainables.people.setup import asked_space, build_task
from trainables.tables.reading import read_chunks


def task_of(corpus, methods, metric=None, **overrides):
    request = Request("demo", methods=methods, overrides=QUICK | overrides)
    space = asked_space(request, "extended", Settings.model_fields)
    return build_task(corpus, space, Settings.parse(space.settings), 0, metric=metric)


def test_a_graded_kind_is_trained_on_scored_reported_and_predicted(tmp_path):
    corpus, uri = replace(demo_corpus(10, 36), kind=Graded()), f"sqlite:///{tmp_path}/mlflow.db"
    finished = drive(
        task_of(corpus, "metadacnn,kernel-ridge,svc", steps=20, alpha=0.01), tmp_path, uri
    )
    assert finished.summary.metric == "mean per-user Pearson r"
    rows = finished.tables["predictions"].query("query")
    for name, result in finished.summary.methods.items():
        expected = rows.groupby("user").apply(lambda own, name=name: own[name].corr(own["label"]))
        assert 0.4 < result.score == pytest.approx(expected.mean())
        assert result.pooled["pooled_r"].score == pytest.approx(rows[name].corr(rows["label"]))
    page = re.sub(r'base64,[^"]*', "", write_report(uri, tmp_path).read_text())
    assert ("Pearson r" in page, "AUC" in page) == (True, False)

    corpus.inputs.to_csv(path := tmp_path / "new.csv", index=False)
    model = load_model(tmp_path)
    predictions = next(model.predict(read_chunks(path, model.columns), path))
    assert predictions.mean() == pytest.approx(corpus.rating.mean(), abs=0.3)


class Misordered(AreaUnderCurve):
    label, higher_is_better = "share of misordered pairs", False

    def scorer(self, predictions, label, group):
        return super().scorer(-predictions, label, group)

    def score(self, predictions, label):
        return super().score(-predictions, label)


def test_a_metric_that_is_better_when_lower_is_minimised(tmp_path):
    usual, mirrored = (
        findings(task_of(demo_corpus(10, 36), "kernel-ridge", metric), tmp_path / name, 4)
        for name, metric in (("a", None), ("b", Misordered()))
    )
    before, after = (f.summary.methods["kernel-ridge"] for f in (usual, mirrored))
    assert after.selected == before.selected
    np.testing.assert_allclose(
        [after.score, after.best_inner_score], [1 - before.score, 1 - before.best_inner_score]
    )
    pd.testing.assert_frame_equal(usual.tables["predictions"], mirrored.tables["predictions"])
