"""The user's MLflow store: moved, copied, partly deleted, older, or behind a password."""

import os
import shutil
import sqlite3
from contextlib import closing

import alembic.command
import mlflow
import pytest
import sqlalchemy
from mlflow.store.db.utils import _get_alembic_config
from mlflow.store.tracking.dbmodels.initial_models import Base
from processes import free_port, serving
from studies import demo_corpus, drive, small_task, work_through

from analysis.page import write_report
from analysis.store import load_studies
from trainables.core.request import Request
from trainables.errors import StudyError
from trainables.tracking.client import connect, every_run
from trainables.tracking.passwords import without_password


def uri_in(project):
    return f"sqlite:///{project}/mlflow.db"


@pytest.fixture
def project(tmp_path):
    drive(small_task(), tmp_path / "project" / "s", uri_in(tmp_path / "project"))
    return tmp_path / "project"


def rerun(project, trials=2, study="s"):
    return drive(small_task(), project / study, uri_in(project), trials)


def check_whole(project, monkeypatch, trials=6):
    (study,) = load_studies(uri_in(project))
    run = study.run.info
    children = list(every_run(study.client, [run.experiment_id], kind="trial"))
    assert [child.data.tags["mlflow.parentRunId"] for child in children] == [run.run_id] * trials
    assert run.artifact_uri.startswith(project.as_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri_in(project))
    model = mlflow.pyfunc.load_model(f"runs:/{run.run_id}/model")
    assert len(model.predict(demo_corpus().inputs[:3])) == 3


def test_a_moved_project_reports_at_once_and_a_rerun_mends_it(project, monkeypatch):
    moved = project.rename(project.with_name("moved"))
    assert len(load_studies(uri_in(moved))[0].trials) == 6
    rerun(moved, 3)
    check_whole(moved, monkeypatch, 9)
    assert not project.exists()


def test_a_copied_project_never_writes_into_the_original(project, monkeypatch):
    copy = shutil.copytree(project, project.with_name("copy"))
    rerun(copy, 3)
    check_whole(copy, monkeypatch, 9)
    assert load_studies(uri_in(project))[0].methods["kernel-ridge"].trials == 6


def test_a_copied_study_that_is_extended_becomes_a_study_of_its_own(project):
    shutil.copytree(project / "s", project / "copy")
    runs = [
        rerun(project, 4, "copy").run_id,
        rerun(project).run_id,
        rerun(project, 4, "copy").run_id,
    ]
    assert runs[0] == runs[2] != runs[1]
    studies = load_studies(uri_in(project))
    assert [(len(s.trials), s.methods["kernel-ridge"].trials) for s in studies] == [
        (6, 6),
        (12, 12),
    ]


def test_a_study_put_back_from_a_backup_shows_only_its_own_trials(project):
    shutil.copytree(project / "s", project / "backup")
    rerun(project, 4)
    shutil.rmtree(project / "s")
    (project / "backup").rename(project / "s")
    assert len(load_studies(uri_in(project), [rerun(project).run_id])[0].trials) == 6


def test_a_rerun_mends_a_deleted_parent_and_deleted_artifacts(project, monkeypatch):
    connect(uri_in(project)).delete_run(load_studies(uri_in(project))[0].run.info.run_id)
    rerun(project)
    check_whole(project, monkeypatch)
    shutil.rmtree(project / "mlartifacts")
    with pytest.raises(StudyError, match=r"are gone\. Run that study's command again"):
        write_report(uri_in(project), project)
    rerun(project)
    check_whole(project, monkeypatch)
    rerun(project)
    assert len(list((project / "mlartifacts" / "models").iterdir())) == 1


def test_a_store_of_an_older_mlflow_is_left_untouched(tmp_path):
    database, uri = tmp_path / "mlflow.db", uri_in(tmp_path)
    with sqlalchemy.create_engine(uri, poolclass=sqlalchemy.NullPool).begin() as connection:
        Base.metadata.create_all(connection)
        config = _get_alembic_config(uri)
        config.attributes["connection"] = connection
        alembic.command.upgrade(config, "+20")
    with closing(sqlite3.connect(database)) as old:
        assert old.execute("select count(*) from alembic_version").fetchone() == (1,)
    os.utime(database, (0, 0))
    before = database.read_bytes()
    for use in (lambda: drive(small_task(), tmp_path / "s", uri), lambda: load_studies(uri)):
        with pytest.raises(StudyError, match=r"another version of MLflow.* mlflow db upgrade"):
            use()
    assert database.read_bytes() == before


@pytest.mark.parametrize(
    "uri",
    [
        "http://ann:hunter22@127.0.0.1:{port}",
        "http://ann:hunter22%40x@127.0.0.1:{port}/path",
        "postgresql://ann:hunter22@127.0.0.1:{port}/mlflow",
        "postgresql://127.0.0.1:{port}/mlflow?user=ann&password=hunter22",
        "htp://ann:hunter22@127.0.0.1:{port}",
    ],
)
def test_an_error_shows_no_password(tmp_path, uri):
    uri = uri.format(port=free_port())
    for use in (lambda: drive(small_task(), tmp_path, uri), lambda: load_studies(uri)):
        with pytest.raises(StudyError, match=r"\*\*\*") as refusal:
            use()
        assert "hunter22" not in str(refusal.value)


def test_a_password_is_hidden_however_a_library_cuts_or_quotes_it():
    uri = "http://ann:top/secret@word@host:5000"
    assert without_password(uri, uri) == "http://ann:***@host:5000"
    assert without_password("no host 'secret', top%2Fsecret%40word", uri) == "no host '***', ***"
    assert without_password("http://a:b@c", "http://a:b@c") == "http://a:***@c"


def test_a_server_gets_no_training_rows_unless_asked_and_keeps_no_password(tmp_path):
    port = free_port()
    uri, store = f"http://ann:hunter22@127.0.0.1:{port}", f"sqlite:///{tmp_path}/server.db"

    def models_after(method, **options):
        request = Request("demo", trials=1, **options)
        drive(small_task(methods=[method]), tmp_path / method, uri, 1, work_through, request)
        return len(list(tmp_path.glob("mlartifacts/**/weights.safetensors")))

    with serving(tmp_path, port, "/health", "server", "--workers", 1, "--backend-store-uri", store):
        assert models_after("kernel-ridge") == 1
        assert models_after("svc") == 1
        assert models_after("svc", upload_rows=True) == 2
        write_report(uri, tmp_path)
    assert "will hold training rows" in small_task(methods=["svc"]).notes[-1]
    assert not [p for p in tmp_path.rglob("*") if p.is_file() and b"hunter22" in p.read_bytes()]
