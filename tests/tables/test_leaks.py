"""Whatever else a table holds, coin flips score chance, or the study says why it will not run."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from studies import QUICK, findings

from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.errors import StudyError
from trainables.people.scoring.evaluation import overall_scores
from trainables.tables.label_checks import refuse_codes
from trainables.tables.ordering import time_order


def coins(seed=0, users=30, rows=40, features=6, positives=0.5):
    rng, count = np.random.default_rng(seed), users * rows
    table = pd.DataFrame(rng.normal(size=(count, features)).round(3)).add_prefix("x")
    return table.assign(
        person=[f"p{k // rows:02}" for k in range(count)],
        time=np.arange(count) % rows,
        liked=1 * (rng.random(count) < positives),
    )


def task_of(table, folder, **options):
    table.to_csv(folder / "t.csv", index=False)
    roles = {"user": "person", "label": "liked", "order": "time" if "time" in table else None}
    defaults = {"methods": "kernel-ridge", "overrides": QUICK}
    return prepare(Request(str(folder / "t.csv"), **roles | defaults | options))


def said(task):
    return "\n".join(task.notes)


def jittered(table, rng, blur=0.01):
    noisy = table.filter(like="x")
    return table.assign(**(noisy + blur * rng.normal(size=noisy.shape)).round(4))


def in_two_sorted_batches(table):
    return table.assign(half=table.index % 2).sort_values(["half", "liked"]).drop(columns="half")


def numbered(table, step=1):
    return table.assign(serial=step * np.arange(len(table)))


HAZARDS = {
    "a counter": lambda t, rng: t.assign(question=t["time"] + 1),
    "an id in a sorted file": lambda t, rng: numbered(in_two_sorted_batches(t)),
    "an id with gaps": lambda t, rng: numbered(in_two_sorted_batches(t), 10),
    "an id, then shuffled": lambda t, rng: numbered(in_two_sorted_batches(t)).sample(
        frac=1, random_state=rng
    ),
    "each user's row number": lambda t, rng: in_two_sorted_batches(t).assign(
        serial=lambda t: t.groupby("person").cumcount()
    ),
    "each user's row number, in tens": lambda t, rng: in_two_sorted_batches(t).assign(
        serial=lambda t: 10 * t.groupby("person").cumcount()
    ),
    "each user's row number, then shuffled": lambda t, rng: (
        in_two_sorted_batches(t)
        .assign(serial=lambda t: t.groupby("person").cumcount())
        .sample(frac=1, random_state=rng)
    ),
    "sorted, with no order": lambda t, rng: t.drop(columns="time").sort_values("liked"),
    "sorted among tied times": lambda t, rng: t.assign(time=t["time"] // 20).sort_values("liked"),
    "sorted, with few distinct rows": lambda t, rng: (
        t[["person", "liked"]].assign(x0=1 * (t["x0"] > 0)).sort_values("liked")
    ),
    "pasted twice": lambda t, rng: pd.concat([t, t]).drop(columns="time"),
    "pasted with new times and ids": lambda t, rng: numbered(
        pd.concat([t, t.assign(time=t["time"] + 40)])
    ),
    "half pasted, nearly": lambda t, rng: pd.concat([t, jittered(t[::2], rng)]).drop(
        columns="time"
    ),
    "few distinct rows, pasted": lambda t, rng: pd.concat(
        [t[["person", "liked"]].assign(x0=t["x0"].round())] * 3
    ),
    "users under two names": lambda t, rng: pd.concat([t, t.assign(person="q" + t["person"])]),
    "pasted, with a column that differs": lambda t, rng: (
        pd.concat([t, t]).drop(columns="time").assign(seconds=rng.random(2 * len(t)))
    ),
    "blurred copies of users": lambda t, rng: pd.concat(
        [t, jittered(t, rng, 0.2).assign(person="q" + t["person"])]
    ),
    "near copies of users": lambda t, rng: pd.concat(
        [t, jittered(t, rng).assign(person="q" + t["person"]).sample(frac=0.8, random_state=rng)]
    ),
}


def check_chance(found):
    """Each interval is about two standard errors either way, and a score may be off by four."""
    for score in (found, found.pooled["pooled_auc"], found.pooled["balanced_accuracy"]):
        assert abs(score.score - 0.5) <= min(np.ptp(score.interval) + 0.01, 0.12)


@pytest.mark.parametrize("hazard", HAZARDS)
@settings(max_examples=2)
@given(st.integers(1, 10**6), st.sampled_from([0.2, 0.5]))
def test_coin_flips_score_chance(tmp_path_factory, hazard, seed, positives):
    folder = tmp_path_factory.mktemp("null")
    table = HAZARDS[hazard](coins(seed, positives=positives), np.random.default_rng(seed))
    found = findings(task_of(table, folder), folder)
    scores = found.summary.methods["kernel-ridge"]
    check_chance(scores)
    check_chance(scores.untuned)
    share = found.tables["predictions"].query("query")["label"].mean()
    assert scores.pooled["brier"].score > share * (1 - share) - 0.005


def test_with_few_rows_a_user_no_score_leans_either_way(tmp_path_factory):
    scores = []
    for seed in range(12):
        folder = tmp_path_factory.mktemp("few")
        table = coins(seed, 40, 16, 2, 0.3).assign(question=lambda t: t["time"])
        task = task_of(table, folder, overrides={"inner_folds": 2})
        scores.append(findings(task, folder, 1).summary.methods["kernel-ridge"].stored())
    means = pd.DataFrame(scores)[["score", "pooled_auc", "balanced_accuracy"]].mean()
    assert means.tolist() == pytest.approx([0.5] * 3, abs=0.03)


def test_the_same_check_sees_the_leak_of_balanced_support(tmp_path):
    table = coins(0, 60, 40, 2, 0.15).assign(question=lambda t: t["time"])
    found = findings(task_of(table, tmp_path, overrides=QUICK | {"support": "balanced"}), tmp_path)
    with pytest.raises(AssertionError):
        check_chance(found.summary.methods["kernel-ridge"])


@pytest.mark.parametrize(
    ("hazard", "note"),
    [
        ("an id in a sorted file", "Left out (an id or a counter; --keep would use it): serial."),
        ("each user's row number", "Left out (an id or a counter; --keep would use it): serial."),
        ("a counter", "x5, question."),
        ("pasted twice", "as repeats of another row of their user: 1,200 rows"),
        ("users under two names", "each group stays in one fold: p00 = qp00, p01 = qp01"),
    ],
)
def test_what_is_done_about_a_hazard_is_said(tmp_path, hazard, note):
    assert note in said(task_of(HAZARDS[hazard](coins(), np.random.default_rng(0)), tmp_path))


@given(st.integers(0, 999))
def test_the_order_of_rows_ignores_the_files_order_and_the_labels(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(3, size=(60, 4)), columns=["user", "time", "x", "rating"])

    def ordered(table, columns):
        user, time, rating = (table[name].to_numpy() for name in ("user", "time", "rating"))
        return table.iloc[time_order(user, time, table[columns], rating, seed)]

    shuffled = table.sample(frac=1, random_state=seed)
    np.testing.assert_array_equal(ordered(table, ["x"]), ordered(shuffled, ["x"]))
    table["y"] = rng.random(60)
    relabelled = table.assign(rating=rng.permutation(table["rating"]))
    assert ordered(table, ["x", "y"]).index.equals(ordered(relabelled, ["y", "x"]).index)


GIVEAWAYS = {
    "filled only when liked": lambda y, rng: np.where(y, rng.random(len(y)), np.nan),
    "filled for some who liked": lambda y, rng: (
        np.where(y * rng.random(len(y)) > 0.6, 1.0, np.nan) * rng.random(len(y))
    ),
    "zero unless liked": lambda y, rng: y * rng.random(len(y)) * (rng.random(len(y)) < 0.5),
    "the ends of a scale": lambda y, rng: np.where(y, rng.choice([1, 5], len(y)), 3),
    "a code for some who did not like": lambda y, rng: np.where(
        y + rng.random(len(y)) < 0.5, -99, rng.integers(1, 6, len(y))
    ),
    "odd or even": lambda y, rng: 2 * rng.integers(40, size=len(y)) + y,
    "a band": lambda y, rng: rng.choice([-1, 1], len(y)) * (y + rng.random(len(y))),
    "each user's own way": lambda y, rng: (
        (-1) ** (np.arange(len(y)) // 40) * y + np.arange(len(y)) // 40
    ),
}


@pytest.mark.parametrize("pattern", GIVEAWAYS)
def test_a_column_that_gives_the_label_away_stops_the_study(tmp_path, pattern):
    table = coins()
    table["tip"] = GIVEAWAYS[pattern](table["liked"].to_numpy(), np.random.default_rng(0))
    with pytest.raises(StudyError, match="the column tip"):
        task_of(table, tmp_path)
    assert "known before the label: tip" in said(task_of(table, tmp_path, keep="Tip"))


def test_a_word_that_gives_the_label_away_stops_the_study(tmp_path):
    table = coins()
    table["note"] = [f"row {k}: {'kept' if y else 'left'}" for k, y in enumerate(table["liked"])]
    with pytest.raises(StudyError, match="the column note alone"):
        task_of(table, tmp_path, text="note")


def test_an_honest_table_with_a_strong_signal_is_left_as_it_is(tmp_path):
    rng, table = np.random.default_rng(1), coins()
    table["liked"] = 1 * (table["x0"] + table["x1"] + 0.5 * rng.normal(size=1200) > 0)
    table = table.assign(x2=table["x2"].mask(rng.random(1200) < 0.4), age=table.index // 40 + 20)
    table = table.assign(steps=rng.integers(9000, size=1200), rain=table["x3"].clip(0))
    table["mood"] = rng.integers(1, 8, size=1200)
    notes = task_of(table.sort_values("steps"), tmp_path).provenance.notes
    assert [note.split()[0] for note in notes[:2]] == ["A", "Features:"]
    assert [note.split(maxsplit=1)[1] for note in notes[2:]] == [
        "missing cells take their column's median, and are flagged."
    ]


def test_repeated_trials_of_an_experiment_and_their_dose_are_all_kept(tmp_path):
    rng, table = np.random.default_rng(0), coins(rows=90)[["person", "time"]]
    table["dose"] = np.concatenate([rng.permutation(30) for _ in range(90)])
    table["liked"] = 1 * (table["dose"] + 4 * rng.normal(size=len(table)) > 15)
    task = task_of(table, tmp_path)
    assert (len(task.protocol.cohort.label), len(set(task.protocol.cohort.kin))) == (len(table), 30)


@pytest.mark.parametrize(("users", "slips"), [(5, 0.1), (8, 0.05), (30, 0)])
def test_two_schools_of_opinion_are_not_taken_for_copies(tmp_path, users, slips):
    rng, table = np.random.default_rng(0), coins(users=users, rows=100)
    table.iloc[:, :6] = rng.normal(size=(100, 6)).round(3)[table["time"]]
    opinion = rng.integers(2, size=(2, 100))[table.index // 100 % 2, table["time"]]
    table["liked"] = opinion ^ (rng.random(len(table)) < slips)
    assert len(set(task_of(table, tmp_path).protocol.cohort.kin)) == users


def test_a_copy_is_found_where_everyone_rates_the_same_items(tmp_path):
    table = coins(users=10, rows=60)
    table.iloc[:, :6] = table.iloc[:60, :6].to_numpy()[table["time"]]
    task = task_of(pd.concat([table, table[:60].assign(person="zed")]), tmp_path)
    assert "each group stays in one fold: p00 = zed." in said(task)


def test_a_column_that_numbers_the_items_shows_them(tmp_path):
    song = np.concatenate([np.random.default_rng(k).permutation(40) for k in range(30)])
    assert "match another user's (song)" in said(task_of(coins().assign(song=song), tmp_path))


def test_a_lone_feature_with_few_values_is_no_counter(tmp_path):
    table = coins()[["person", "liked"]].assign(
        dose=np.random.default_rng(0).integers(9, size=1200)
    )
    table["liked"] = table.groupby(["person", "dose"])["liked"].transform("first")
    assert "Features: dose." in said(task_of(table, tmp_path))


@pytest.mark.parametrize(
    ("scale", "codes"),
    [
        (range(1, 6), [99]),
        (range(1, 6), [-1]),
        (range(1, 6), [9]),
        (range(1, 8), [97, 98, 99]),
        (range(1, 8), [-99, 99]),
        (range(101), [999]),
        (range(1, 6), [873]),
        (range(101), []),
        (range(-3, 4), []),
        ([-2, -1, 1, 2], []),
        ([0, 25, 50, 75, 99], []),
        ([1, 99], []),
        (np.exp(np.linspace(0, 9, 50)), []),
    ],
)
def test_a_code_for_no_answer_is_named_and_the_end_of_a_scale_is_not(scale, codes):
    label = pd.Series([*scale, *codes], name="stars", dtype=float)
    if not codes:
        assert refuse_codes(label, "t.csv") is None
        return
    with pytest.raises(StudyError, match=f"in {len(codes)} of its rows") as refusal:
        refuse_codes(label, "t.csv")
    assert all(str(code) in str(refusal.value) for code in codes)


@pytest.mark.parametrize("learnable", [False, True])
def test_shared_items_are_also_scored_as_new_ones(tmp_path, learnable):
    rng, table = np.random.default_rng(0), coins(users=16, rows=90, features=12)
    items = rng.normal(size=(90, 12)).round(3)
    appeal = items[:, 0] if learnable else rng.normal(size=90)
    item = np.concatenate([rng.permutation(90) for _ in range(16)])
    table.iloc[:, :12] = items[item]
    table["liked"] = 1 * (appeal[item] + 0.7 * rng.normal(size=len(item)) > 0)
    task = task_of(table.assign(seconds=rng.random(len(item))), tmp_path)
    assert "Users rate the same items: 100%" in said(task)
    assert "stays in one fold" not in said(task)
    found = findings(task, tmp_path).summary.methods["kernel-ridge"]
    low, high = found.new_items.interval
    assert found.score > 0.7
    assert low > 0.7 if learnable else low < 0.5 < high


def test_a_test_file_that_copies_a_training_user_is_refused(tmp_path):
    table = coins()
    table[:80].assign(person="new " + table["person"]).to_csv(tmp_path / "test.csv", index=False)
    with pytest.raises(StudyError, match="the user new p00 repeats the rows and labels of p00"):
        task_of(table, tmp_path, test=tmp_path / "test.csv")


def test_copies_of_users_do_not_narrow_an_interval(tmp_path):
    table = coins(0)
    doubled = HAZARDS["users under two names"](table, np.random.default_rng(0))
    widths = []
    for own in (table, doubled):
        protocol = task_of(own, tmp_path).protocol
        scores = overall_scores(protocol, expit(protocol.cohort.raw[:, 0]), protocol.cohort.own)
        widths.append([np.ptp(scores.interval), np.ptp(scores.pooled["pooled_auc"].interval)])
    assert widths[1] == pytest.approx(widths[0], rel=0.2)
