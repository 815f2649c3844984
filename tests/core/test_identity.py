from dataclasses import replace

import pytest
from studies import open_schedule, small_task

from trainables.core.folder import STUDIES, default_path, locked
from trainables.core.identity import Version
from trainables.datasets.hazumi.extras import HazumiSettings
from trainables.errors import StudyError
from trainables.people.methods import METHODS


class LaterSettings(HazumiSettings):
    novelty: int = 3


def in_a_later_release(identity, **values):
    return replace(identity, settings=LaterSettings(**dict(identity.settings), **values))


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = small_task()
    open_schedule(task, default_path(task.identity()), 1)
    (path,) = STUDIES.iterdir()
    return task.identity(), path


def test_a_new_setting_at_its_default_is_the_same_study_in_the_same_folder(stored):
    identity, path = in_a_later_release(stored[0]), stored[1]
    assert identity.digest() != stored[0].digest()
    with locked(path, identity):
        assert default_path(identity) == path


def test_a_new_setting_at_another_value_is_another_study(stored):
    identity, path = in_a_later_release(stored[0], novelty=4), stored[1]
    assert default_path(identity) != path
    with (
        pytest.raises(StudyError, match="setting novelty was 3, and is now 4"),
        locked(path, identity),
    ):
        pass


def test_changed_training_code_never_extends_old_trials(stored, monkeypatch):
    path = stored[1]
    monkeypatch.setattr(METHODS["svc"], "version", Version(2))  # which this study does not run
    assert default_path(small_task().identity()) == path

    monkeypatch.setattr(METHODS["kernel-ridge"], "version", Version(2, "it has more centres"))
    identity = small_task().identity()
    assert default_path(identity) != path
    with pytest.raises(StudyError, match="extended: it has more centres"), locked(path, identity):
        pass

    monkeypatch.setattr(METHODS["kernel-ridge"], "version", Version(2, same_as=(1,)))
    assert default_path(small_task().identity()) == path


def test_trials_of_a_later_release_are_not_extended_either(stored):
    identity = stored[0]
    later = identity.stored() | {"version": identity.stored()["version"] | {"kernel-ridge": 2}}
    assert identity.changes_of_code(later) == ["a later release trained it"]
