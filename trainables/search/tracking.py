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
from typing import Any
from urllib.parse import urlencode

from mlflow.entities import LoggedModelOutput, Metric, RunTag
from mlflow.exceptions import MlflowException

from analysis.store import FORMAT, connect, database_file, every_run
from trainables.errors import StudyError
from trainables.search.database import ensure_store
from trainables.search.jobs import reason
from trainables.search.task import Findings, Search, Trial
from trainables.search.trial_runs import KEY, TrialRun, as_params, insert_runs, stored_run

BATCH = 500  # trials in one transaction
SERVERS_DATABASE = "TRAINABLES_MLFLOW_DATABASE"  # the SQLite file of a server on this machine


class Tracker:
    def __init__(self, uri: str, dataset: str) -> None:
        self.problem, self._closing = "", False
        self._writer = ThreadPoolExecutor(1)
        self._runs: dict[tuple[str, ...], tuple[str, bool]] = {}  # id, and whether it ended
        self._waiting: deque[tuple[Search, Trial]] = deque()
        self._database = database_file(uri) or Path(os.environ.get(SERVERS_DATABASE, ""))
        try:
            self._experiment = self._open_experiment(uri, dataset)
        except Exception as error:
            raise StudyError(f"cannot use MLflow at {uri}. {reason(error)}") from None

    def _open_experiment(self, uri: str, name: str) -> str:
        location = None
        if database := database_file(uri):
            ensure_store(database)
            location = database.with_name("mlartifacts").as_uri()
        self._client = connect(uri)
        try:
            return str(self._client.create_experiment(name, location))
        except MlflowException:
            if not (experiment := self._client.get_experiment_by_name(name)):
                raise
        if experiment.lifecycle_stage != "active":
            raise StudyError(f"its experiment {name} is deleted: restore it, or use another store")
        return str(experiment.experiment_id)

    def page(self) -> str:
        """Where the UI ranks this study's trials. Its own start page is about language models."""
        view = {
            "workflowType": "machine_learning",
            "searchFilter": f"tags.study='{self._study}'",
            "orderByKey": "metrics.`inner_score`",
        }
        return f"/#/experiments/{self._experiment}/runs?{urlencode(view)}"

    def begin(self, study: str, name: str, params: Mapping[str, Any]) -> None:
        self._study = study
        self._tags = {"mlflow.runName": name, "kind": "study", "format": str(FORMAT)}
        self._params = params
        self._writer.submit(self._attempt, self._read_back)

    def log_trials(self, trials: Iterable[tuple[Search, Trial]]) -> None:
        self._waiting.extend(trials)
        self._writer.submit(self._attempt, self._write_waiting)

    def finish(
        self, trials: Iterable[tuple[Search, Trial]], findings: Findings, out: Path
    ) -> str | None:
        """The study's run, or None if MLflow is out of reach."""
        self._writer.submit(lambda: None).result()
        if self.problem:
            self.problem = ""
            self._attempt(self._read_back)
            self._waiting = deque(trials)
            self._attempt(self._write_waiting)
        self._attempt(self._write_findings, findings, out)
        return None if self.problem else self._parent

    def close(self, status: str | None) -> None:
        """Stop writing. A study that did not finish gives its run a last `status`."""
        self._closing = True
        self._writer.shutdown(cancel_futures=True)
        if status and hasattr(self, "_parent"):
            self._attempt(self._client.set_terminated, self._parent, status)

    def _attempt(self, write: Any, *arguments: Any) -> None:
        """After one failure nothing is written until `finish` has read back what is there."""
        if not self.problem:
            try:
                write(*arguments)
            except Exception as error:
                self.problem = reason(error)

    def _read_back(self) -> None:
        self._runs, parent = {}, None
        for run in every_run(self._client, [self._experiment], study=self._study):
            tags = run.data.tags
            if tags["kind"] == "study":
                parent = run.info.run_id
            else:
                key = tuple(tags[tag] for tag in KEY)
                self._runs[key] = run.info.run_id, run.info.status != "RUNNING"
        if parent is None:
            tags = self._tags | {"study": self._study}
            parent = self._client.create_run(self._experiment, tags=tags).info.run_id
        self._parent: str = parent
        self._client.log_batch(parent, params=as_params(self._params))
        self._client.update_run(parent, "RUNNING")
        self._parent_row = stored_run(self._database, parent)

    def _write_waiting(self) -> None:
        """Whatever has piled up goes together, so the writer catches up when it is behind."""
        together: list[TrialRun] = []
        while self._waiting and not self._closing:
            run = TrialRun.of(*self._waiting.popleft(), self._study, self._parent)
            begun, ended = self._runs.pop(tuple(run.tags[tag] for tag in KEY), (None, False))
            if self._parent_row and not begun:
                together.append(run)
            elif not ended:
                run.send(self._client, self._experiment, begun)
            if self._parent_row and together and (len(together) == BATCH or not self._waiting):
                insert_runs(self._database, self._parent_row, together)
                together = []

    def _write_findings(self, findings: Findings, out: Path) -> None:
        now = int(1000 * time.time())
        metrics = [
            Metric(f"held_out/{name.replace(':', '.')}", found["score"], now, 0)
            for name, found in findings.summary["methods"].items()
        ]
        with tempfile.TemporaryDirectory() as scratch:
            for name, table in findings.tables.items():
                path = Path(scratch, f"{name}.json")
                table.to_json(path, orient="split", index=False, double_precision=15)
            self._client.log_artifacts(self._parent, scratch)
        self._client.log_artifact(self._parent, str(out / "summary.json"))
        trials = str(sum(found["trials"] for found in findings.summary["methods"].values()))
        if self._client.get_run(self._parent).data.tags.get("trials") != trials:
            self._write_model(out / "model")
        tags = [RunTag("concluded", "true"), RunTag("trials", trials)]
        self._client.log_batch(self._parent, metrics, tags=tags)
        self._client.set_terminated(self._parent)

    def _write_model(self, folder: Path) -> None:
        model = self._client.create_logged_model(self._experiment, "model", self._parent).model_id
        self._client.log_model_artifacts(model, str(folder))
        self._client.finalize_logged_model(model, "READY")
        self._client.log_outputs(self._parent, [LoggedModelOutput(model, 0)])
