"""A trial, as an MLflow run."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run

from trainables.core.trials import Search, Trial

STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "failed": "FAILED"}
KEY = ("method", "fold", "trial")  # the tags that tell a study's trials apart
PARENT = "mlflow.parentRunId"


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
        if outcome.reason:
            tags["reason"] = outcome.reason
        metrics = []
        if outcome.score is not None:  # Compare opens on whichever metric was stored first
            metrics.append(Metric("inner_score", outcome.score, end, 0))
        metrics += [Metric("inner_curve", v, end, at) for at, v in sorted(outcome.curve.items())]
        metrics.append(Metric("seconds", trial.seconds, end, 0))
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
