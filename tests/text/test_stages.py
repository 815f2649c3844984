"""Heads first, then fine-tuning from the best of them, and the model that comes out."""

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load_file
from small_texts import TEST, TRAIN, text_task
from studies import complete, findings, open_schedule, work_through
from tiny_encoders import save_encoder

from analysis.text.answer import text_answer
from trainables.core.trials import Search
from trainables.datasets.demo_texts import demo_texts
from trainables.encoders.networks import JoinedEncoder
from trainables.errors import StudyError
from trainables.models import load_model
from trainables.text import ensemble
from trainables.text.methods import FINE_TUNE, HEAD, fine_tune
from trainables.text.protocol import FINAL

HEADS, TUNING = Search(HEAD, FINAL), Search(FINE_TUNE, FINAL)


@pytest.fixture
def all_vote(monkeypatch):
    monkeypatch.setattr(ensemble, "choose_shares", lambda _, own: [1 / len(own)] * len(own))


def test_fine_tuning_waits_for_the_best_head_and_has_its_own_budget(tmp_path):
    task = text_task(methods=[FINE_TUNE], fine_tunes=2, epochs=0.5)
    schedule = open_schedule(task, tmp_path, 3)
    heads = schedule.next_job()
    assert (heads.search, len(heads.configs), schedule.next_job()) == (HEADS, 3, None)
    schedule.absorb(heads, heads.run(task, "cpu"))
    work_through(task, schedule)
    best, trials = schedule.results()[HEADS].chosen[0], schedule.ledgers[TUNING].trials()
    assert [trial.config.items() >= best.config.items() for trial in trials] == [True, True]

    for fine_tunes, trials, count in (1, 3, 2), (3, 4, 3):  # a lower setting loses nothing
        task = text_task(methods=[FINE_TUNE], fine_tunes=fine_tunes, epochs=0.5)
        assert complete(task, tmp_path, trials).ledgers[TUNING].count == count


def test_a_network_starts_from_its_heads_predictions(tmp_path):
    task = text_task(methods=[FINE_TUNE], fine_tunes=1, encoder_lr=0, head_lr=1e-9, epochs=0.1)
    predictions = findings(task, tmp_path, 1).tables["predictions"]
    assert predictions[HEAD].corr(predictions[FINE_TUNE]) > 0.8


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ("bert", "mpnet", {"frozen": 2}),
        ("distilbert", "albert", {"rank": 0, "frozen": 0, "pooling": "pooler"}),
        ("modernbert", "roberta", {"rank": 0, "frozen": 1, "layers": 2}),
    ],
)
def test_the_model_predicts_as_the_study_did(tmp_path, all_vote, first, second, settings):
    names = {"encoder": save_encoder(tmp_path / "a", first)}
    names["second_encoder"] = save_encoder(tmp_path / "b", second)
    task = text_task(methods=["all"], epochs=1, **names, **settings)
    schedule = complete(task, tmp_path, 2)
    results = schedule.results()
    assert [t.config["tunes"] for t in schedule.ledgers[TUNING].trials()] == ["first", "second"]
    assert {state for own in results.values() for state in own.states} == {"complete"}
    expected = task.conclude(results, tmp_path / "model").tables["predictions"]["prediction"]
    again = load_model(tmp_path).predict_texts(TEST["text"])
    assert np.abs(again - expected).max() < 0.1 * expected.std()


def test_each_weight_is_stored_once_and_frozen_layers_run_once(tmp_path, all_vote, monkeypatch):
    name = save_encoder(tmp_path / "a", "bert")
    task = text_task(methods=[FINE_TUNE], encoder=name, frozen=2, epochs=0.5)
    assert len(findings(task, tmp_path, 3).summary.model) >= 2
    stored = load_file(tmp_path / "model" / "weights.safetensors")
    pretrained = {n: a for n, a in stored.items() if "encoder.layer" in n and "adapter" not in n}
    assert sum(a.size for a in pretrained.values()) == sum(
        a.size for n, a in load_file(f"{name}/model.safetensors").items() if "encoder.layer" in n
    )
    assert {a.dtype for n, a in stored.items() if "encoder.layer" in n} == {np.dtype("f2")}

    calls, embedded = [], JoinedEncoder._embedded
    monkeypatch.setattr(JoinedEncoder, "_embedded", lambda *own: calls.append(1) or embedded(*own))
    load_model(tmp_path).predict_texts(["sign1 sign2"])
    assert len(calls) == 1


def test_the_effect_of_translations_is_found_with_its_interval(tmp_path):
    """The demo's encoder knows no language, so only translations can teach it a new one."""
    table = findings(text_task(methods=[HEAD], new_languages=0.4), tmp_path, 1).tables["effects"]
    effects = table.set_index("hyperparameter")
    assert {"gamma", "seen_1", "unseen_7"} <= set(effects.index)
    assert 0 < effects.loc["every ratio", "new_low"] < effects.loc["every ratio", "new_gain"]
    assert (effects["low"] <= effects["high"]).all()


def test_trial_0_is_scored_beside_the_tuned_head_and_stays_out_of_the_model(tmp_path):
    space = {"penalty": {"range": [0.1, 1e4], "log": True, "published": 1e4, "portfolio": [1]}}
    first = findings(text_task(methods=[HEAD], **space), tmp_path / "one", 1).summary.methods[HEAD]
    summary = findings(text_task(methods=[HEAD], top=1, **space), tmp_path, 4).summary
    result = summary.methods[HEAD]
    assert first.untuned is None
    assert result.untuned.score == pytest.approx(first.score)
    assert result.over_untuned.score == pytest.approx(result.score - first.score)
    assert [member.trial != 0 for member in summary.model] == [True]
    assert len(result.selected) == 1
    stored = load_file(tmp_path / "model" / "weights.safetensors")
    assert sum(name.endswith("centres") for name in stored) == 1
    assert "Tuning the head helped" in " ".join(text_answer(summary))


def test_leaving_a_language_out_trains_on_none_of_it():
    task = text_task(methods=[HEAD], new_languages=0.4)
    rows, (folds, by_language) = task.protocol.rows, task.methods[HEAD].splits(HEADS)
    assert (len(folds), len(by_language)) == (5, 6)
    for split in by_language:
        (language,) = rows.languages(split.scored)
        assert language not in rows.languages(split.training_rows(rows, {"seen_3": 9}))


def test_unlabelled_texts_are_trained_on_and_test_texts_among_them_are_owned_up_to(
    tmp_path, monkeypatch
):
    lessons, trainer = [], fine_tune.fine_tune
    monkeypatch.setattr(
        fine_tune, "fine_tune", lambda *own: lessons.append(own[2]) or trainer(*own)
    )
    others = demo_texts(20, seed=5)[0]["text"].tolist()
    task = text_task(
        unlabelled=[*others, *TEST["text"][:30], *TRAIN["text"].str.upper()], methods=[HEAD]
    )
    assert "The score used the test's texts: 30 of them" in " ".join(task.notes)
    summary = findings(task, tmp_path, 1).summary
    assert (summary.unlabelled, summary.unlabelled_test_texts) == (50, 30)
    texts = pd.Series(task.backbones[0].texts)
    assert set(others) <= set(texts[lessons[0].texts])
    assert text_task(unlabelled=others).unlabelled_test_texts == 0
    with pytest.raises(StudyError, match="repeats a labelled one"):
        text_task(unlabelled=list(TRAIN["text"]))
