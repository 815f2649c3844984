"""Ray Tune with OptunaSearch and the MLflow callback: one configuration a trial, actors reused.

It gets its splits ready made, and only searches: it refits nothing and writes no report.
Usage: python -m benchmarks.stock.study JOB.pickle. It prints how many trials it finished.
"""

import os
import pickle
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.stock.metadacnn import Trainer, Users
from trainables.core.hardware import best_device
from trainables.core.space import Parameter
from trainables.people.oversampling import OversampledSet
from trainables.search.cluster import connected


@dataclass(frozen=True)
class Fold:
    oversampled: OversampledSet
    x: np.ndarray  # the validation users' rows
    label: np.ndarray
    tasks: list[tuple[np.ndarray, np.ndarray]]  # each one's support and query


@dataclass(frozen=True)
class Job:
    folds: list[Fold]
    parameters: Mapping[str, Parameter]
    seeds: int
    setting: Mapping[str, bool]
    sharers: int  # of a GPU
    seconds: float  # after which no trial is started


def score(config: dict[str, Any], job: Job) -> float:
    device, aucs = best_device(), []
    for fold in job.folds:
        training = Users.oversampled(fold.oversampled, config["smote_ratio"], device)
        validation, votes = Users(fold.x, fold.label, fold.label, fold.tasks, device), []
        for _ in range(job.seeds):
            trainer = Trainer(training, config, job.setting)
            for _ in range(config["steps"]):
                trainer.step()
            votes.append(trainer.predict(validation))
        for odds, (_, query) in zip(np.mean(votes, 0), fold.tasks, strict=True):
            aucs.append(roc_auc_score(fold.label[query], odds[: len(query)]))
    return float(np.mean(aucs))


def search(job: Job) -> int:
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.search.optuna import OptunaSearch

    from trainables.search.waves import distributions

    def trial(config: dict[str, Any], job: Job) -> dict[str, float]:
        torch.set_num_threads(1)
        fixed = {
            name: max(p.checkpoints) if p.checkpoints else p.value
            for name, p in job.parameters.items()
        }
        return {"auc": score(fixed | config, job)}

    class UntilTheDeadline(OptunaSearch):
        def suggest(self, trial_id: str) -> Any:
            return self.FINISHED if time.monotonic() > deadline else super().suggest(trial_id)

    deadline = time.monotonic() + job.seconds
    resources = {"cpu": 1, "gpu": 1 / job.sharers if best_device() == "cuda" else 0}
    results = tune.Tuner(
        tune.with_resources(tune.with_parameters(trial, job=job), resources),
        tune_config=tune.TuneConfig(
            search_alg=UntilTheDeadline(distributions(job.parameters), "auc", "max"),
            num_samples=-1,
            max_concurrent_trials=job.sharers,
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(
            storage_path=str(Path.cwd()),
            verbose=0,
            callbacks=[MLflowLoggerCallback("sqlite:///stock.db", experiment_name="stock")],
        ),
    ).fit()
    if results.errors:
        raise results.errors[0]
    return len(results)


if __name__ == "__main__":
    given = pickle.loads(Path(sys.argv[1]).read_bytes())
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(given.sharers)  # start the actors together
    with connected(None):
        print(search(given))
