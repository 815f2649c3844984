"""A trial as an MLflow run, and two ways to write it.

MLflow's client takes three calls and four commits for each run, which cannot keep up with a GPU. So
where its SQLite file is at hand, many runs go into MLflow's tables in one transaction.
"""

import json
import math
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run
from mlflow.store.tracking.dbmodels import models

from trainables.search.database import engine_for
from trainables.search.task import Search, Trial

STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
KEY = ("method", "fold", "trial")  # the tags that tell a study's trials apart
PARENT = "mlflow.parentRunId"
RUNS = models.SqlRun.__table__


@dataclass(frozen=True)
class TrialRun:
    tags: dict[str, str]
    params: list[Param]
    metrics: list[Metric]  # each one's last step comes last
    status: str
    start: int
    end: int

    @classmethod
    def of(cls, search: Search, trial: Trial, study: str, parent: str) -> "TrialRun":
        outcome, start = trial.outcome, int(1000 * trial.started)
        end = start + int(1000 * trial.seconds)
        tags = dict(zip(KEY, (search.method, search.fold, str(trial.number)), strict=True)) | {
            "kind": "trial",
            "study": study,
            "state": outcome.state,
            "host": trial.host,
            PARENT: parent,
            "mlflow.runName": f"{search} #{trial.number}",
        }
        tags |= {"reason": outcome.reason} if outcome.reason else {}
        metrics = [Metric("inner_curve", v, end, step) for step, v in sorted(outcome.curve.items())]
        metrics.append(Metric("seconds", trial.seconds, end, 0))
        if outcome.score is not None:
            metrics.append(Metric("inner_score", outcome.score, end, 0))
        return cls(tags, as_params(trial.config), metrics, STATUSES[outcome.state], start, end)

    def agrees_with(self, stored: Run) -> bool:
        score = {metric.key: metric.value for metric in self.metrics}.get("inner_score")
        return bool(
            stored.data.metrics.get("inner_score") == score
            and stored.data.params == {param.key: param.value for param in self.params}
        )

    def send(self, client: MlflowClient, experiment: str, begun: str | None) -> None:
        """`begun` is the id of a run that an earlier attempt left unfinished."""
        run = begun or client.create_run(experiment, self.start, self.tags).info.run_id
        client.log_batch(run, self.metrics, self.params)
        client.set_terminated(run, self.status, self.end)


def as_params(values: Mapping[str, Any]) -> list[Param]:
    return [Param(k, v if isinstance(v, str) else json.dumps(v)) for k, v in values.items()]


def stored_run(database: Path, run: str) -> dict[str, Any] | None:
    """The run's row, if this is the database that holds it."""
    if not database.is_file():
        return None
    with engine_for(database).connect() as connection:
        row = connection.execute(sqlalchemy.select(RUNS).filter_by(run_uuid=run)).mappings().first()
    return dict(row) if row else None


def insert_runs(database: Path, parent: Mapping[str, Any], runs: Sequence[TrialRun]) -> None:
    """All or none. What a trial does not say, such as its experiment, is as in `parent`'s row."""
    rows: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for run in runs:
        own = {"run_uuid": uuid.uuid4().hex}
        artifacts = parent["artifact_uri"].replace(parent["run_uuid"], own["run_uuid"])
        facts = {
            "name": run.tags["mlflow.runName"],
            "status": run.status,
            "artifact_uri": artifacts,
        }
        times = {"start_time": run.start, "end_time": run.end}
        rows[models.SqlRun].append({**parent, **own, **facts, **times})
        rows[models.SqlTag] += [own | {"key": k, "value": v} for k, v in run.tags.items()]
        rows[models.SqlParam] += [own | {"key": p.key, "value": p.value} for p in run.params]
        points = [own | _point(metric) for metric in run.metrics]
        rows[models.SqlMetric] += points
        rows[models.SqlLatestMetric] += {point["key"]: point for point in points}.values()
    with engine_for(database).begin() as connection:
        for model, values in rows.items():
            if values:
                connection.execute(model.__table__.insert(), values)


def _point(metric: Metric) -> dict[str, Any]:
    missing = math.isnan(metric.value)
    when = {"timestamp": metric.timestamp, "step": metric.step}
    return {"key": metric.key, "value": 0 if missing else metric.value, "is_nan": missing} | when
