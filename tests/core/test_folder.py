import json
import os

import pytest
from studies import open_schedule, small_task

from trainables.core.files import write_json
from trainables.core.folder import default_path, locked
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.errors import StudyError


def test_a_file_is_on_the_disk_before_it_takes_its_name(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    write_json(path := tmp_path / "a.json", {})
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed was 0, and is now 1"),
        ({"support": "balanced"}, "setting support was first, and is now balanced"),
        ({"ridge": 2}, "method kernel-ridge ridge value was None, and is now 2"),
        ({"methods": ["kernel-ridge", "svc"]}, "method svc was added"),
        ({"data": demo_dialogues(10, 36, seed=1)}, "labels was"),
    ],
)
def test_a_changed_study_is_never_mixed_in(tmp_path, change, named):
    open_schedule(small_task(), tmp_path, 1)
    assert (
        default_path(small_task(**change).identity())
        != default_path(small_task().identity())
        == default_path(small_task().identity())
    )
    with pytest.raises(StudyError, match=named), locked(tmp_path, small_task(**change).identity()):
        pass


def test_a_folder_in_use_or_from_a_later_release_or_of_something_else_is_refused(tmp_path):
    def refused(message):
        with pytest.raises(StudyError, match=message), locked(tmp_path, small_task().identity()):
            pass

    with locked(tmp_path, small_task().identity()):
        refused("another process is running")
    (tmp_path / "report.html").write_text("a user's own")
    refused("is no study, yet holds report.html")
    (tmp_path / "study.json").write_text(json.dumps({"format": 2}))
    refused("has format 2")
