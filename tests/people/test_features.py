"""Categories, dates, missing cells and items as features."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from own_tables import labelled, people, result, said, study, task_of

from trainables.errors import StudyError, StudyWarning
from trainables.models import load_model, predict
from trainables.people.preprocessing.standard import StandardInputs


def rated(table, rng, signal):
    """The label is the `signal`, at a correlation of 0.7."""
    signal = np.asarray(signal, float)
    return table.assign(label=(signal / signal.std() + rng.normal(size=len(table))).round(2))


def with_levels(levels, users=16, seed=0):
    table, rng = people(users, seed=seed)
    level = rng.integers(levels, size=len(table))
    table["room"] = np.char.add("Room ", level.astype(str))
    return rated(table, rng, rng.normal(size=levels)[level])


def with_times(signal):
    table, rng = people()
    when = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(10**6, size=len(table)), "min")
    return rated(table.assign(when=when), rng, signal(when))


@pytest.mark.parametrize("levels", [6, 70])
def test_a_category_is_learnt_and_a_new_value_gets_a_middling_answer(levels, tmp_path):
    table = with_levels(levels, 30)
    assert result(tmp_path, table).score > 0.55
    known = table.drop_duplicates("room").drop(columns="person").assign(a=0, b=0)
    usual = predict(load_model(tmp_path), known)["prediction"]
    shouted = predict(load_model(tmp_path), known.assign(room=" " + known["room"].str.upper()))
    pd.testing.assert_series_equal(shouted["prediction"], usual)
    with pytest.warns(StudyWarning, match="values of room that the model does not know.*: Attic"):
        unseen = predict(load_model(tmp_path), known[:2].assign(room=["Attic", None]))["prediction"]
    assert unseen.between(*usual.quantile([0.15, 0.85])).all()


def test_letter_case_is_kept_only_where_it_tells_two_common_values_apart():
    table, rng = people()
    table = rated(table, rng, table["a"])
    chord = rng.choice(["M9", "m9", "Add6", "Dom7", "Hex", "Pent"], len(table))
    sloppy = rng.choice(["Red", "red", "BLUE", "blue"], len(table))
    assert "chord (6), colour (2)" in said(task_of(table.assign(chord=chord, colour=sloppy)))


def test_numbers_are_a_category_when_the_user_or_the_dataframe_says_so():
    table = with_levels(6).assign(room=lambda t: t["room"].str[5:].astype(int))
    assert "Features: a, b, room." in said(task_of(table))
    assert "room (6)" in said(task_of(table, options={"category": "Room"}))
    assert "room (6)" in said(task_of(table.astype({"room": "category"})))
    with pytest.raises(StudyError, match=r"is '5\+': a number is needed.*add --category room"):
        task_of(table.assign(room=table["room"].astype(str).replace("5", "5+")))


def test_free_text_and_one_users_own_values_stay_out_of_the_model(tmp_path):
    table = with_levels(6)
    table.loc[:5, "room"] = "My own study"
    table = table.assign(email=table["person"] + "@example.org", key=table.index.map("k{}".format))
    table["remark"] = table["room"] + ", of which there is a great deal more to be said than this"
    notes = study(tmp_path, table).summary.notes
    assert any(note.endswith("values): email, key, remark.") for note in notes)
    stored = (tmp_path / "model" / "model.json").read_text()
    assert ("Room 5" in stored, "My own" in stored, "example.org" in stored) == (True, False, False)


def test_encoders_see_neither_the_labels_nor_the_values_of_held_out_users():
    table = with_levels(70, 30).assign(floor=lambda t: t["room"].str[-1] + "th")

    def fitted(table):
        task = task_of(table)
        split = task.splitter.outer("fold-1", StandardInputs)
        return task.protocol.cohort.names[task.protocol.folds["fold-1"]], split.training.rows.x

    held, before = fitted(table)
    changed = table["person"].isin(held) & (table["time"] % 2 == 0)
    table.loc[changed, ["room", "floor", "a"]] = ["Room 35b", "5th b", np.nan]
    table.loc[changed, "label"] *= -1
    np.testing.assert_array_equal(fitted(table)[1], before)


def test_a_training_rows_effect_comes_from_other_users_alone():
    table, rng = people(40)
    table["room"] = np.char.add("r", rng.integers(300, size=len(table)).astype(str))
    task = task_of(table.assign(label=rng.normal(size=len(table))))
    training = task.splitter.outer("all", StandardInputs).training
    assert training.rows.x.shape[1] == 3
    assert abs(np.corrcoef(training.rows.x[:, -1], training.label)[0, 1]) < 0.1


@pytest.mark.parametrize(
    "signal",
    [
        lambda when: when.day_of_week == 2,
        lambda when: (when.hour >= 22) | (when.hour < 4),
        lambda when: when.month.isin([12, 1, 2]),
        lambda when: when.year,
    ],
)
def test_the_weekday_the_hour_the_season_and_the_date_are_learnt(signal, tmp_path):
    assert result(tmp_path, with_times(signal)).score > 0.4


def test_dates_give_the_same_features_however_they_are_written(tmp_path):
    table = with_times(lambda when: when.day_of_week)
    clean = task_of(table).protocol.cohort.raw
    for form in "%m/%d/%y %I:%M %p", "%Y-%m-%dT%H:%M:%S+09:00", "%b %d, %Y %H:%M", "%d/%m/%Y %H:%M":
        written = table.assign(when=table["when"].dt.strftime(form))
        np.testing.assert_array_equal(task_of(written).protocol.cohort.raw, clean)
    study(tmp_path, written)  # whose model must remember that the day comes first
    rows = table[:1].drop(columns="person")
    one, other = (
        predict(load_model(tmp_path), rows.assign(when=when))
        for when in ("01/02/2022 10:00", "2022-02-01 10:00")
    )
    pd.testing.assert_frame_equal(one, other)
    with pytest.raises(StudyError, match="column when is 'soon': a date, such as"):
        predict(load_model(tmp_path), rows.assign(when="soon"))
    unclear = table.assign(when=table["when"].dt.strftime("0%w/%m/%Y").str.replace("00/", "07/"))
    assert "cannot all be read in one way; save them as" in said(task_of(unclear))


def test_an_order_of_times_gives_its_hour_and_weekday_unless_it_is_ignored(tmp_path):
    table = with_times(lambda when: when.day_of_week >= 5).drop(columns="time")
    assert result(tmp_path, table, options={"order": "when"}).score > 0.5
    assert len(predict(load_model(tmp_path), table.drop(columns="when"))) == len(table)
    assert "2 inputs" in said(task_of(table, options={"order": "when", "ignore": "when"}))


def test_an_order_whose_times_do_not_matter_gives_what_a_numbered_one_does(tmp_path):
    table = labelled("graded")
    dated = table.assign(time=pd.Timestamp("2024-01-01") + table["time"] * pd.Timedelta(hours=29))
    one, other = (study(tmp_path / str(k), t).tables["users"] for k, t in enumerate([table, dated]))
    pd.testing.assert_frame_equal(one, other)


@pytest.mark.parametrize("values", [lambda table: table["a"], lambda table: 1, lambda table: "x"])
def test_that_a_cell_is_missing_is_learnt(values, tmp_path):
    table, rng = people()
    missing = rng.random(len(table)) < 0.4
    table["tip"] = pd.Series(values(table), table.index).mask(missing)
    assert result(tmp_path, rated(table.drop(columns="a"), rng, missing)).score > 0.55


def with_songs(songs, users=40):
    """A song's tempo, and as much again that only its name can tell, move its ratings."""
    table, rng = people(users)
    song, tempo = rng.integers(songs, size=len(table)), rng.normal(size=songs).round(1)
    table = table.drop(columns="b").assign(song=song, tempo=tempo[song])
    return rated(table, rng, (tempo + rng.normal(size=songs))[song])


@pytest.mark.parametrize("songs", [40, 120])
def test_known_items_score_above_new_ones_and_the_model_knows_them(songs, tmp_path):
    table = with_songs(songs)
    found = result(tmp_path, table, options={"item": "song"})
    assert found.score - 0.08 > found.new_items.score > 0.1
    model, rows = load_model(tmp_path), table.drop(columns="person")
    with warnings.catch_warnings(action="error"):  # a new item is no slip
        new = predict(model, rows.assign(song=-1))
    pd.testing.assert_frame_equal(predict(model, rows.drop(columns="song")), new)
    known = predict(model, rows)["prediction"]
    assert known.corr(table["label"]) > new["prediction"].corr(table["label"]) + 0.1


def test_the_item_alone_is_enough_and_tells_nothing_of_new_items(tmp_path):
    table = with_songs(120)[["person", "song", "label"]]
    found = result(tmp_path, table, "kernel-ridge,vnn", options={"item": "song"}, steps=20)
    assert (found.score > 0.5, abs(found.new_items.score) < 0.1) == (True, True)


def test_a_model_holds_nothing_of_an_item_that_one_user_rated(tmp_path):
    table = with_songs(600)
    study(tmp_path, table, options={"item": "song"})
    blocks = json.loads((tmp_path / "model" / "model.json").read_text())["blocks"]
    raters = table.groupby("song")["person"].nunique()
    assert set(map(int, blocks[1]["levels"])) == set(raters.index[raters > 1]) != set(raters.index)


def test_names_for_the_same_measures_are_one_item_and_an_unnamed_item_is_found():
    table = with_songs(40).assign(length=lambda t: (t["song"] * 17 % 40) / 7)
    aliases = table.assign(song=table["song"] * 10 + table.index % 5)
    assert len(set(task_of(aliases, options={"item": "song"}).protocol.cohort.item)) == 40

    table, rng = people(20)
    titles = np.concatenate([rng.permutation(90)[:36] for _ in range(20)])
    table = rated(table.assign(title=np.char.add("Song ", titles.astype(str))), rng, table["a"])
    assert "match another user's (title)" in said(task_of(table))
    assert "same items" not in said(task_of(with_levels(12)))


def test_a_model_of_iso_dates_lets_a_new_column_say_whether_its_day_comes_first(tmp_path):
    table = with_times(lambda when: when.day_of_week)
    study(tmp_path, table)
    model, day_first = load_model(tmp_path), table["when"].dt.strftime("%d/%m/%Y %H:%M")
    pd.testing.assert_frame_equal(
        predict(model, table.assign(when=day_first)), predict(model, table)
    )
    with pytest.raises(StudyError, match="its day or its month may come first"):
        predict(model, table[:1].assign(when="01/02/2022 10:00"))


@pytest.mark.parametrize(
    "values",
    [
        ["F", "N"],
        ["none", "", "mild"],
        ["NA", "", "EU"],
        ["Market 12", "Decathlon 10"],
        pd.to_timedelta([1, 90], "min"),
    ],
)
def test_values_that_look_like_something_else_are_told_apart(values, tmp_path):
    table, rng = people()
    code = rng.integers(len(values), size=len(table))
    table = rated(table.assign(thing=pd.Series(values)[code].to_numpy()), rng, code == 0)
    assert result(tmp_path, table).score > 0.55


@pytest.mark.parametrize("spelt", [lambda n: n, lambda n: "q" + n.astype(str)])
def test_a_dataframes_category_is_checked_for_being_a_counter(spelt):
    table, rng = people(20)
    table = table.drop(columns="time").assign(label=rng.integers(1, 6, len(table)))
    table = table.sort_values("label")
    table["serial"] = spelt(table.groupby("person").cumcount()).astype("category")
    assert "a counter; --keep would use it): serial." in said(task_of(table))


def test_rows_that_repeat_by_nature_stay_even_if_the_features_settle_the_label():
    table, rng = people(20, 60)
    room, task = rng.integers(5, size=(2, len(table)))
    table = table.assign(a=np.char.add("r", room.astype(str)), b=np.char.add("t", task.astype(str)))
    table["label"] = 1 * (((room + task) % 2 == 0) ^ (rng.random(len(table)) < 0.01))
    assert len(task_of(table).protocol.cohort.label) == len(table)
