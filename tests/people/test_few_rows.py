"""Users with few rows or one label, and leaving one user out."""

import numpy as np
import pandas as pd
import pytest
from own_tables import labelled, people, said, study, task_of

from trainables.errors import StudyError


@pytest.mark.parametrize("kind", ["binary", "graded", "classes"])
def test_users_who_cannot_be_scored_are_counted_and_get_predictions(kind, tmp_path):
    table = labelled(kind, 16)
    table = table[table["time"] < table["person"].map({"p00": 1, "p07": 4, "p15": 11}).fillna(99)]
    table.loc[table["person"] == "p03", "label"] = table["label"].iloc[0]
    found = study(tmp_path, table, "metadacnn,kernel-ridge", steps=10)
    assert {"p00", "p03", "p07", "p15"} <= set(found.summary.unscored_users)
    assert found.summary.scored_users == found.tables["users"]["ensemble"].count()
    assert found.tables["predictions"]["prediction"].count() == len(table)


@pytest.mark.parametrize(
    ("method", "fixed"), [("kernel-ridge", {}), ("metadacnn", {"steps": 60, "beta": 0.003})]
)
def test_users_with_one_row_each_teach_the_model(method, fixed, tmp_path):
    """Only they vary in `b`, apart from two users who share a fold."""
    few, rng = people(300, 1)
    many, _ = people(8, 40, seed=1)
    table = pd.concat([few.assign(person="once-" + few["person"]), many], ignore_index=True)
    table["fold"] = np.where(table["person"].isin(["p00", "p01"]), 0, 1 + table.index // 100 % 2)
    table["fold"] = table.groupby("person")["fold"].transform("first")
    table.loc[table["person"].str.startswith("p") & (table["fold"] > 0), "b"] = 0
    table["label"] = table["b"] + 0.7 * rng.normal(size=len(table))
    found = study(tmp_path, table, method, options={"fold": "fold"}, **fixed)
    assert found.tables["users"].set_index("user")[method][["p00", "p01"]].min() > 0.5


def test_where_everyone_has_few_rows_the_support_is_smaller_unless_it_was_asked_for():
    table = labelled("graded", 40, 8)
    assert "support_size is 3." in said(task_of(table))
    with pytest.raises(StudyError, match="only 0 of 40 users"):
        task_of(table, support_size=10)


def test_leave_one_out_holds_out_each_user_alone(tmp_path):
    users = study(tmp_path, labelled("graded", 6), folds="leave-one-out").tables["users"]
    assert (users["fold"].nunique(), users["kernel-ridge"].count()) == (6, 6)
    with pytest.raises(StudyError, match="from 2 to 300, or leave-one-out"):
        task_of(labelled("graded", 6), folds="loo")
    with pytest.raises(StudyError, match="takes up to 300 users"):
        task_of(labelled("graded", 301, 12), folds="leave-one-out")
