import unicodedata

import mlflow
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from small_texts import EVERYTHING, TEST, TRAIN, TRANSLATIONS, corpus, text_task
from studies import complete, drive, findings, open_schedule

from trainables.core.request import Request
from trainables.core.space import Parameter
from trainables.core.trials import Search
from trainables.datasets.demo_texts import demo_texts
from trainables.datasets.loading import prepare
from trainables.datasets.mint.published import BANDS
from trainables.errors import StudyError
from trainables.models import load_model
from trainables.text.augmentation import RATIOS, join_translations
from trainables.text.cleaning import clean
from trainables.text.methods import WHOLE
from trainables.text.protocol import FINAL
from trainables.text.splits import hold_out, split_after_augmenting, validation_splits

SEARCH = Search(WHOLE, FINAL)


def test_cleaning():
    assert clean(" it&39;s  &gt;&gt; fish &amp; chips\n") == "it's >> fish & chips"
    assert clean("see ?a=1&copy=2, R&D") == "see ?a=1&copy=2, R&D"


@given(st.sampled_from(["languages", "holdout", "5-fold", "10-fold"]), st.integers(0, 99))
def test_nothing_made_from_a_validation_or_test_text_is_trained_on(scheme, seed):
    # Repeats under another language, repeats of test texts, and tweets that translate others.
    twins = TRANSLATIONS.sample(20, random_state=seed)
    twins = pd.DataFrame({"text": twins["translation"], "label": 2.0, "language": "Italian"})
    train = pd.concat(
        [TRAIN, TRAIN[:30].assign(language="English"), TEST[:5].assign(language="French"), twins]
    )
    rows, texts = join_translations(corpus(train=train), BANDS, seed)
    texts, (among, test) = np.array(texts), np.split(rows.originals, [len(train)])
    whole, held_out = hold_out(rows, among, test), ("Spanish", "French")
    splits = validation_splits(rows, whole.originals, scheme, held_out, seed)
    for split in [whole, *splits]:
        trained = split.training_rows(rows, EVERYTHING)
        secret = {*texts[rows.text[split.scored]], *TEST["text"]}
        assert not secret & {*texts[rows.text[trained]], *texts[rows.text[rows.source[trained]]]}
        assert (rows.ratio[split.scored] < 0).all()
        assert len(trained) > 5 * len(split.originals)
        if scheme == "languages" and split is not whole:
            assert set(rows.language[split.scored]) == set(held_out)
            assert not set(rows.language[trained]) & set(held_out)
    if scheme.endswith("fold"):
        assert sorted(np.concatenate([s.scored for s in splits])) == sorted(whole.originals)


RETYPED = {
    "letter case": str.upper,
    "another Unicode form": lambda text: unicodedata.normalize("NFD", text),
    "punctuation": lambda text: f'"{text}"!!',
    "a retweet with a link": lambda text: f"RT @someone: {text} https://example.org/{len(text)}",
    "a word more": lambda text: f"{text} really",
    "a word changed": lambda text: f"{text.rpartition(' ')[0]} ok",
}


@pytest.mark.parametrize("change", RETYPED)
def test_a_near_copy_of_a_test_text_is_not_trained_on(change):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"é{word}" for word in rng.integers(900, size=10)) for _ in range(150)]
    train = pd.DataFrame({"text": texts, "label": rng.random(150), "language": "English"})
    train = pd.concat([train, train.assign(text=train["text"].map(RETYPED[change]))])
    task = text_task(train=train, test=None)
    assert (len(task.protocol.folds[FINAL]), len(task.protocol.training)) == (60, 240)
    assert not set(task.protocol.folds[FINAL] % 150) & set(task.protocol.training % 150)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"test": TEST[:2]}, "too few test texts: 2"),
        ({"test": TRAIN}, "the test set repeats the training texts"),
        ({"train": TRAIN.assign(label=1.0 * (TRAIN.index < 2))}, "the rare labels are too few"),
    ],
)
def test_a_study_that_could_give_no_correlation_is_refused_before_training(data, message):
    with pytest.raises(StudyError, match=message):
        text_task(**data)


def test_set_trials_extends_a_text_study(tmp_path):
    for trials in (1, 2):
        request = Request("demo-text")
        task, uri = text_task(epochs=1, trials=trials), f"sqlite:///{tmp_path}/mlflow.db"
        assert len(drive(task, tmp_path / "s", uri, request=request).tables["trials"]) == trials


def test_the_papers_order_does_leak():
    task = text_task()
    rows = task.protocol.rows
    trained, scored = split_after_augmenting(
        rows, hold_out(rows, task.protocol.training, task.protocol.folds[FINAL]), EVERYTHING, 0
    )
    assert np.isin(rows.source[scored], rows.source[trained]).mean() > 0.9


def test_a_ratio_adds_that_many_translations_a_text_to_its_band_alone():
    task = text_task()
    rows, whole = (
        task.protocol.rows,
        hold_out(task.protocol.rows, task.protocol.training, task.protocol.folds[FINAL]),
    )
    few, more = (
        whole.training_rows(rows, {"unseen_3": ratio})[len(task.protocol.training) :]
        for ratio in (0.5, 2)
    )
    assert len(more) == 2 * ((TRAIN["label"] >= 1.8) & (TRAIN["label"] < 2.6)).sum()
    assert set(few) < set(more)
    assert set(rows.language[more]) == {"Arabic", "Dutch", "Hindi", "Korean"}
    assert 1.8 <= rows.label[more].min() <= rows.label[more].max() < 2.6


def test_a_knob_that_does_nothing_is_not_searched():
    task = text_task(TRANSLATIONS.query("target_language == 'English'"), loss="mse")
    parameters = task.space.methods[WHOLE]
    dead = [name for name in (*RATIOS, "gamma") if not parameters[name].searched]
    assert dead == [*RATIOS[7:], "gamma"]
    assert parameters["seen_7"].range[1] <= 1
    assert f"would do nothing: {', '.join(dead)}" in " ".join(task.notes)


def test_test_labels_change_neither_selection_nor_predictions(tmp_path):
    before, after = (
        findings(text_task(test=test, methods=["all"], epochs=1), tmp_path / name)
        for name, test in (("a", TEST), ("b", TEST.assign(label=6 - TEST["label"])))
    )
    pd.testing.assert_frame_equal(
        *(f.tables["predictions"].drop(columns="label") for f in (before, after))
    )
    assert before.summary.methods[WHOLE].score == pytest.approx(-after.summary.methods[WHOLE].score)


def test_weak_trials_are_pruned_and_never_chosen(tmp_path):
    schedule = complete(text_task(epochs=1, top=10), tmp_path, 10)
    trials = schedule.ledgers[SEARCH].trials()
    median = np.median([trial.outcome.curve[50] for trial in trials[:4]])
    assert [t.outcome.state == "pruned" for t in trials[4:8]] == [
        t.outcome.curve[50] < median for t in trials[4:8]
    ]
    pruned = {trial.number for trial in trials if trial.outcome.state == "pruned"}
    assert pruned
    assert not pruned & {trial.number for trial in schedule.results()[SEARCH].chosen}


def test_a_users_own_texts_on_any_scale_and_the_model_that_comes_out(tmp_path, tiny_encoder):
    table = demo_texts(300)[0].query("language in ['English', 'French', 'Italian']")
    table = table.rename(columns={"text": "Tweet"}).assign(warmth=table["label"] * 200 - 900)
    table.to_csv(tmp_path / "tweets.csv", index=False)
    options = {
        "space": "demo",
        "overrides": {"encoder": tiny_encoder, "epochs": 12, "experiments": "none"},
    }
    task = prepare(Request(str(tmp_path / "tweets.csv"), text="tweet", label="warmth", **options))
    assert len(task.protocol.folds[FINAL]) == pytest.approx(len(table) / 5, abs=1)
    assert len(set(task.protocol.rows.band)) == 7
    found = findings(task, tmp_path / "out")
    assert found.summary.methods[WHOLE].score > 0.4
    model = load_model(tmp_path / "out")
    again = model.predict_texts(table["Tweet"].iloc[found.tables["predictions"]["row"]])
    np.testing.assert_allclose(again, found.tables["predictions"]["prediction"], atol=2)
    served = mlflow.pyfunc.load_model(str(tmp_path / "out" / "model"))
    assert len(served.predict(pd.DataFrame({"tweet": ["ko10", "", None, "NA"]}))) == 4
    # Words that the study never saw are still in the model's vocabulary.
    assert len(set(model.predict_texts(["ko10", "ko11", "unheard"]))) == 3


def test_an_experiment_that_fails_does_not_stop_the_study(tmp_path):
    task = text_task(experiments="leak", epochs=1)
    task.space.methods["augment first"]["encoder_lr"] = Parameter(value=1e30)
    done = findings(task, tmp_path, 1).summary.experiments
    assert done["augment first"].score is None
    assert -1 < done["split first"].score < 1


def test_a_refit_that_is_stopped_keeps_the_models_that_it_finished(tmp_path):
    task = text_task(epochs=1, top=3)
    schedule = open_schedule(task, tmp_path, 3)
    while not hasattr(job := schedule.next_job(), "part"):
        schedule.absorb(job, job.run(task, "cpu"))
    second = schedule.next_job()  # while the first is still out
    schedule.absorb(second, second.run(task, "cpu"))
    resumed = open_schedule(task, tmp_path, 3)
    assert [job.part for job in iter(resumed.next_job, None)] == [0, 2]
    assert not resumed.finished
