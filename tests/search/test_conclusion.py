"""A finished study gives back its findings, unless they would now be different."""

from unittest import mock

import pandas as pd
import pytest
from own_tables import labelled, task_of
from small_texts import text_task
from studies import complete

from trainables.models import load_model, predict
from trainables.search.conclusion import conclude

TABLE = labelled("graded", 8, 20)


def concluded(task, folder, trials=1):
    return conclude(task, complete(task, folder, trials))


@pytest.mark.parametrize(
    "make_task",
    [
        lambda: task_of(labelled("binary", 8, 20), personal=0),
        lambda: task_of(labelled("classes", 8, 20), test=labelled("classes", 10, 20)[160:]),
        lambda: text_task(methods=["head"]),
    ],
    ids=["binary", "classes", "text"],
)
def test_a_rerun_reads_back_the_same_findings(tmp_path, make_task):
    first, task = concluded(make_task(), tmp_path, 2), make_task()
    with mock.patch.object(type(task), "conclude", side_effect=AssertionError):
        again = concluded(task, tmp_path, 2)
    assert again.summary.stored() == first.summary.stored()
    assert again.tables.keys() == first.tables.keys()
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(again.tables[name], table)


def test_rows_in_another_order_a_renamed_column_and_more_trials_are_concluded_anew(tmp_path):
    task = task_of(TABLE, personal=0)
    first = concluded(task, tmp_path).tables["predictions"]["prediction"].tolist()

    reordered = task_of(TABLE[::-1], personal=0)
    assert reordered.identity().digest() == task.identity().digest()
    concluded(reordered, tmp_path)
    written = pd.read_csv(tmp_path / "predictions.csv")["prediction"].tolist()
    assert written == pytest.approx(first[::-1])

    renamed = TABLE[::-1].rename(columns={"a": "alertness"})
    assert "alertness" in concluded(task_of(renamed, personal=0), tmp_path).summary.columns
    assert len(predict(load_model(tmp_path), renamed)) == len(TABLE)

    extended = concluded(task_of(renamed, personal=0), tmp_path, 2)
    assert extended.summary.budget.trials == 2
