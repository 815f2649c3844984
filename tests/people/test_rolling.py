"""With rolling support, each row is predicted from all of its user's earlier labels."""

import numpy as np
import pandas as pd
import pytest
from own_tables import MOODS, labelled, people, study, task_of

from trainables.errors import StudyError
from trainables.models import load_model, predict


def diary(kind, users=14, rows=50):
    """A mood drifts slowly, and no feature shows it. Rows come two at a time."""
    table, rng = people(users, rows)
    mood = 0.5 * rng.normal(size=(users, rows)).cumsum(1).ravel()
    mood += table["a"] / 2 + rng.normal(size=len(table)) / 2
    labels = {
        "binary": 1 * (mood > 0),
        "graded": mood.round(2),
        "classes": MOODS[np.digitize(mood, [-1, 1])],
    }
    return table.assign(label=labels[kind], time=table["time"] // 2)


def test_it_beats_a_fixed_support_and_the_last_label(tmp_path):
    table = diary("graded").assign(time=lambda t: t.index)
    first = study(tmp_path / "first", table).summary.methods
    found = study(tmp_path / "rolling", table, support="rolling")
    rolling, rows = found.summary.methods, found.tables["predictions"]
    assert list(first) == ["kernel-ridge", "mean"]
    assert rolling["kernel-ridge"].score > rolling["last"].score > first["kernel-ridge"].score
    in_order = rolling["kernel-ridge"], rolling["last"], rolling["mean"], first["mean"]
    errors = [own.pooled["mae"].score for own in in_order]
    assert errors == sorted(errors)
    previous = table.groupby("person")["label"].shift()
    assert rows["last"][rows["query"]].tolist() == previous[rows["query"]].tolist()


@pytest.fixture(scope="module", params=["binary", "graded", "classes"])
def rolling(request, tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("rolling"), diary(request.param)
    training, new = table[:600], table[600:].sample(frac=1, random_state=0)

    def run(folder, new):
        found = study(folder, training, "metadacnn", new, support="rolling", steps=8, alpha=0.3)
        return found.tables["test_predictions"].set_axis(new.index)

    return folder, new, run(folder, new), run


def test_no_label_reaches_its_own_row_one_at_the_same_time_or_an_earlier_one(rolling, tmp_path):
    _, new, before, run = rolling
    late = new["time"] >= 15
    others = new["label"][late].sample(frac=1, random_state=1).to_numpy()
    after = run(
        tmp_path, new.assign(label=new["label"].mask(late, pd.Series(others, new.index[late])))
    )
    answers, until = before.drop(columns="label").columns, new["time"] <= 15
    pd.testing.assert_frame_equal(after.loc[until, answers], before.loc[until, answers])
    assert not after.loc[~until, answers].equals(before.loc[~until, answers])


def test_the_model_reads_earlier_labels_from_its_input_its_support_or_both(rolling):
    folder, new, scored, _ = rolling
    model, early = load_model(folder), new["time"] < 20

    def check(rows, support=None):
        answer = predict(model, rows, support)
        expected = scored.loc[rows.index, answer.columns]
        pd.testing.assert_frame_equal(answer, expected, atol=1e-3, check_dtype=False)

    check(new)
    check(new.drop(columns="label"), new)
    check(new, new)
    check(new.assign(label=new["label"].mask(early)), new[early])
    live = new[new["time"] <= 20]
    check(live.assign(label=live["label"].where(early)))


def test_it_needs_an_order():
    with pytest.raises(StudyError, match="support=rolling needs --order"):
        task_of(labelled("graded").drop(columns="time"), support="rolling")


def test_a_diary_needs_no_feature(tmp_path):
    table = diary("graded")[["person", "time", "label"]]
    assert study(tmp_path, table, support="rolling").summary.methods["kernel-ridge"].score > 0.5


def test_a_support_is_taken_in_order_whichever_file_lacks_times_or_users(tmp_path):
    table = diary("graded").assign(time=lambda t: t.index)
    study(tmp_path, table[:600], support="rolling", history=0)
    model, past, now = load_model(tmp_path), table[600:649], table[649:650].drop(columns="label")
    expected, shuffled = predict(model, now, past), past.sample(frac=1, random_state=0)
    for rows, support in (
        (now.drop(columns="time"), shuffled),
        (now, past.drop(columns="time")),
        (now.drop(columns="person"), shuffled.drop(columns="person")),
        (now.drop(columns=["person", "time"]), past.drop(columns=["person", "time"])),
    ):
        pd.testing.assert_frame_equal(predict(model, rows, support), expected)


@pytest.mark.parametrize(("kind", "chance"), [("binary", 0.5), ("graded", 0)])
def test_users_who_differ_only_in_level_score_chance_and_their_level_is_known(
    kind, chance, tmp_path
):
    table = labelled(kind, 60, 30).assign(a=lambda t: t["b"] ** 2)
    found = study(tmp_path, table, support="rolling").summary.methods["kernel-ridge"]
    assert abs(found.score - chance) < np.ptp(found.interval)
    assert next(iter(found.pooled.values())).score > chance + 0.1
