import pytest
from small_texts import TRAIN
from studies import demo_corpus

from trainables.core.request import Request
from trainables.datasets.loading import prepare
from trainables.errors import StudyError


def test_hazumis_settings_are_let_through_and_its_emphasis_is_not_applied(tmp_path):
    corpus = demo_corpus(10, 36, widths={"audio": 4})
    corpus.inputs.assign(who=corpus.user, liked=corpus.rating >= 5).to_csv(tmp_path / "t.csv")
    roles = {"dataset": str(tmp_path / "t.csv"), "user": "who", "label": "liked"}
    hazumis = {"sister": "true", "emphasis": "{audio: 0.7, video: 0.25}"}
    usual, task = prepare(Request(**roles)), prepare(Request(**roles, overrides=hazumis))
    assert task.notes[-2] == "These settings do nothing outside Hazumi: sister, emphasis."
    assert task.identity().stored() == usual.identity().stored()
    assert usual.protocol.settings.emphasis == {}
    with pytest.raises(StudyError, match="observers=banana"):
        prepare(Request(**roles, overrides={"observers": "banana"}))
    with pytest.raises(StudyError, match="unknown key of emphasis 'audio'"):
        prepare(Request(**roles, overrides={"emphasis": "{audio: 2}"}))


def test_own_texts_hold_out_their_last_languages_and_old_trials_are_not_mixed_in(tmp_path):
    TRAIN.to_csv(tmp_path / "t.csv", index=False)
    columns = {"text": "text", "label": "label", "language": "language"}

    def task(**overrides):
        return prepare(
            Request(str(tmp_path / "t.csv"), space="demo", overrides=overrides, **columns)
        )

    assert task(validation="languages").protocol.held_out == ("Portuguese", "Spanish")
    assert "the last two by name" in task(validation="languages").protocol_version.change
