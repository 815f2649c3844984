"""MLflow's copy of a study: an experiment per data set, a parent run, and a run per trial.

Optuna's journal is the truth. Whatever MLflow missed is filled in from it, so an outage or a kill
loses nothing. One thread writes, so a slow server never holds up the workers.
"""

import os
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlparse

from mlflow.entities import Metric, Run, RunTag
from mlflow.exceptions import MlflowException

from trainables.core.folder import Folder
from trainables.core.task import Findings
from trainables.core.trials import Search, Trial
from trainables.errors import StudyError
from trainables.tracking.client import FORMAT, cause, connect, every_run, using_store
from trainables.tracking.database import ensure_store, follow_move
from trainables.tracking.internals import insert_runs, stored_run
from trainables.tracking.logged_models import log_model
from trainables.tracking.trial_runs import KEY, PARENT, TrialRun, as_params
from trainables.tracking.uris import ARTIFACTS, database_file

BATCH = 500  # trials in one transaction
REQUESTS = 8  # that a server gets at once
SERVERS_DATABASE = "TRAINABLES_MLFLOW_DATABASE"  # the SQLite file of a server on this machine


class Tracker:
    def __init__(self, uri: str, dataset: str) -> None:
        self.problem, self._closing, self._uri = "", False, uri
        self._writer = ThreadPoolExecutor(1)
        self._runs: dict[tuple[str, ...], Run] = {}  # the trials that MLflow had at the start
        self._waiting: deque[tuple[Search, Trial]] = deque()
        self._database = database_file(uri) or Path(os.environ.get(SERVERS_DATABASE, ""))
        with using_store(uri):
            self._experiment = self._open_experiment(uri, dataset)

    def _open_experiment(self, uri: str, name: str) -> str:
        location = None
        if database := database_file(uri):
            ensure_store(database)
            location = database.with_name(ARTIFACTS).as_uri()
        self._client = connect(uri)
        if database:
            follow_move(database)
        try:
            return str(self._client.create_experiment(name, location))
        except MlflowException:
            experiment = self._client.get_experiment_by_name(name)
            if not experiment:
                raise
        if experiment.lifecycle_stage != "active":
            raise StudyError(
                f"MLflow's experiment {name} is deleted: restore it, or use another store"
            )
        return str(experiment.experiment_id)

    def follows_another(self, folder: Folder) -> bool:
        """Say whether the runs with this folder's id are those of a copy, or of its original."""
        with using_store(self._uri):
            parents = list(
                every_run(self._client, [self._experiment], study=folder.id, kind="study")
            )
            beyond = str(folder.budget.trials)
            if any(every_run(self._client, [self._experiment], study=folder.id, trial=beyond)):
                return True
        homes = [run.data.tags["folder"] for run in parents if "folder" in run.data.tags]
        database = database_file(self._uri)
        base = database.parent if database else Path()
        return any(folder.has_twin(base / home) for home in homes)

    def is_local(self) -> bool:
        """Say whether what is logged stays in files that the user chose, off any server."""
        with using_store(self._uri):
            location = self._client.get_experiment(self._experiment).artifact_location
        return bool(database_file(self._uri)) and urlparse(location).scheme in ("", "file")

    def begin(self, folder: Folder, name: str, params: Mapping[str, Any], inflated: bool) -> None:
        self._study, home = folder.id, folder.path.resolve()
        database = database_file(self._uri)
        if database and home.is_relative_to(database.parent.resolve()):
            home = home.relative_to(database.parent.resolve())  # which holds when both are moved
        self._marks = {"inflated": "true"} if inflated else {}  # on every run
        self._tags = {"mlflow.runName": name, "kind": "study", "format": str(FORMAT)} | self._marks
        self._home = str(home)
        self._params = params
        self._writer.submit(self._attempt, self._read_back)

    def log_trials(self, trials: Iterable[tuple[Search, Trial]]) -> None:
        self._waiting.extend(trials)
        self._writer.submit(self._attempt, self._write_waiting)

    def finish(
        self,
        trials: Iterable[tuple[Search, Trial]],
        findings: Findings,
        out: Path,
        with_model: bool,
    ) -> str | None:
        """Return the study's run, or None if MLflow is out of reach."""
        self._writer.submit(lambda: None).result()
        if self.problem:
            self.problem = ""
            self._attempt(self._read_back)
            self._waiting = deque(trials)
            self._attempt(self._write_waiting)
        self._attempt(self._write_findings, findings, out, with_model)
        return None if self.problem else self._parent

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Stop writing. A study that did not finish gives its run a last status."""
        self._closing = True
        self._writer.shutdown(cancel_futures=True)
        if kind and hasattr(self, "_parent"):
            status = "KILLED" if kind is KeyboardInterrupt else "FAILED"
            self._attempt(self._client.set_terminated, self._parent, status)

    def _attempt(self, write: Any, *arguments: Any) -> None:
        """After one failure nothing is written until `finish` has read back what is there."""
        if not self.problem:
            try:
                write(*arguments)
            except Exception as error:
                self.problem = cause(error, self._uri)

    def _read_back(self) -> None:
        self._runs, parent = {}, None
        for run in every_run(self._client, [self._experiment], study=self._study):
            tags = run.data.tags
            if tags["kind"] == "study":
                parent = run.info.run_id
            else:
                self._runs[tuple(tags[tag] for tag in KEY)] = run
        if parent is None:
            tags = self._tags | {"study": self._study}
            parent = self._client.create_run(self._experiment, tags=tags).info.run_id
        self._parent: str = parent
        self._client.log_batch(
            parent, params=as_params(self._params), tags=[RunTag("folder", self._home)]
        )
        self._client.update_run(parent, "RUNNING")
        self._parent_row = stored_run(self._database, parent)

    def _write_waiting(self) -> None:
        """Whatever has piled up goes together, so the writer catches up when it is behind."""
        together: list[TrialRun] = []
        apart: list[tuple[TrialRun, str | None]] = []
        while self._waiting and not self._closing:
            run = TrialRun.of(*self._waiting.popleft(), self._study, self._parent)
            run.tags.update(self._marks)
            stored = self._mended(self._runs.pop(tuple(run.tags[tag] for tag in KEY), None), run)
            if stored is None and self._parent_row:
                together.append(run)
            elif stored is None or stored.info.status == "RUNNING":
                apart.append((run, stored.info.run_id if stored else None))
            if len(apart) == REQUESTS * 4 or not self._waiting:
                self._send(apart)
                apart = []
            if self._parent_row and together and (len(together) == BATCH or not self._waiting):
                insert_runs(self._database, self._parent_row, together)
                together = []

    def _send(self, runs: list[tuple[TrialRun, str | None]]) -> None:
        """Each run takes three requests, so several go at once, to hide a server's latency."""
        with ThreadPoolExecutor(1 if database_file(self._uri) else REQUESTS) as senders:
            sent = [
                senders.submit(run.send, self._client, self._experiment, to) for run, to in runs
            ]
        for request in sent:
            request.result()

    def _mended(self, stored: Run | None, run: TrialRun) -> Run | None:
        """Put a trial's run under today's parent, or return None if it must be written afresh."""
        if stored is None:
            return None
        if stored.info.status != "RUNNING" and not run.agrees_with(stored):  # torn, and redone
            self._client.delete_run(stored.info.run_id)
            return None
        if stored.data.tags.get(PARENT) != self._parent:  # which was deleted
            self._client.set_tag(stored.info.run_id, PARENT, self._parent)
        return stored

    def _write_findings(self, findings: Findings, out: Path, with_model: bool) -> None:
        now = int(1000 * time.time())
        summary = findings.summary
        exported = summary.methods[summary.exported_name]
        scores = zip(
            ("score", "score_low", "score_high"), (exported.score, *exported.interval), strict=True
        )
        metrics = [Metric(name, value, now, 0) for name, value in scores]
        for method, result in summary.methods.items():
            name = method.replace(":", ".")
            metrics.append(Metric(f"held_out/{name}", result.score, now, 0))
            if result.new_items:
                metrics.append(Metric(f"new_items/{name}", result.new_items.score, now, 0))
        with tempfile.TemporaryDirectory() as scratch:
            for name, table in findings.tables.items():
                path = Path(scratch, f"{name}.json")
                table.to_json(path, orient="split", index=False, double_precision=15)
            self._client.log_artifacts(self._parent, scratch)
        for name in ("summary.json", *findings.files.values()):
            self._client.log_artifact(self._parent, str(out / name))
        trials = str(sum(result.trials for result in summary.methods.values()))
        if with_model:
            log_model(self._client, self._experiment, self._parent, out / "model", trials)
        tags = [RunTag("concluded", "true"), RunTag("trials", trials)]
        tags += [RunTag("metric", summary.metric), RunTag("exported", summary.exported_name)]
        self._client.log_batch(self._parent, metrics, tags=tags)
        self._client.set_terminated(self._parent)
