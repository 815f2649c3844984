"""A nested study by Ray Tune, OptunaSearch, ASHA and the MLflow callback, as Ray's docs teach it.

It does what a user waits for: a search for each outer fold and one for everyone, their refits, a
held-out score and a model. Each split is prepared once, in parallel, and actors are reused.
Usage: python -m benchmarks.stock.study JOB.pickle. It prints the score.
"""

import os
import pickle
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.metrics import roc_auc_score

from benchmarks.inputs import people_task
from benchmarks.stock.metadacnn import Trainer, Users
from trainables.core.hardware import best_device
from trainables.core.request import Request
from trainables.people.folds import EVERYONE
from trainables.people.oversampling import OversampledSet, oversample
from trainables.people.preprocessing.standard import StandardInputs
from trainables.people.task import PeopleTask
from trainables.search.cluster import connected
from trainables.search.waves import distributions

METHOD = "metadacnn"
INNER_FOLDS = 3  # which is one fewer than ours has

Config = dict[str, Any]


@dataclass(frozen=True)
class Job:
    request: Request  # of our own study
    trials: int
    seeds: int
    repeats: int
    setting: Mapping[str, bool]
    sharers: int  # of a GPU


@dataclass(frozen=True)
class Fold:
    oversampled: OversampledSet
    x: np.ndarray  # the held-out users' rows
    label: np.ndarray
    tasks: list[tuple[np.ndarray, np.ndarray]]  # each one's support and query

    def trainer(self, config: Config, setting: Mapping[str, bool]) -> Trainer:
        users = Users.oversampled(self.oversampled, config["smote_ratio"], best_device())
        return Trainer(users, config, setting)

    def odds(self, trainer: Trainer) -> np.ndarray:
        return trainer.predict(Users(self.x, self.label, self.label, self.tasks, best_device()))

    def aucs(self, votes: Sequence[np.ndarray]) -> list[float]:
        users = zip(np.mean(votes, 0), self.tasks, strict=True)
        return [roc_auc_score(self.label[query], odds[: len(query)]) for odds, (_, query) in users]


def prepared(task: PeopleTask, fold: str, inner: int | None) -> Fold:
    """With no `inner`, it is the fold's whole training side, and its test users."""
    torch.set_num_threads(1)
    cohort, splitter = task.protocol.cohort, task.splitter
    if inner is None:
        split = splitter.outer(fold, StandardInputs)
    else:
        split = splitter.inner(fold, inner, StandardInputs)
    users = np.array([user for user in split.held_out if task.protocol.scorable[user]], int)
    rows, owner = cohort.rows_of(users), cohort.owners(users)
    tasks = [
        (np.flatnonzero(own & ~cohort.query[rows]), np.flatnonzero(own & cohort.query[rows]))
        for own in (owner == number for number in range(len(users)))
    ]
    x = np.vstack([split.training.rows.x[:0], *(split.held_out[user].rows.x for user in users)])
    return Fold(oversample(split.training), x, cohort.label[rows], tasks)


def curve(
    config: Config, folds: Sequence[Fold], seeds: int, setting: Mapping[str, bool]
) -> Iterator[tuple[int, float]]:
    """Train on every inner fold in step, and yield each checkpoint with its score."""
    trainers = [[fold.trainer(config, setting) for _ in range(seeds)] for fold in folds]
    done = 0
    for steps in np.atleast_1d(config["steps"]).tolist():
        aucs = []
        for fold, own in zip(folds, trainers, strict=True):
            for trainer in own:
                trainer.train(steps - done)
            aucs += fold.aucs([fold.odds(trainer) for trainer in own])
        done = steps
        yield steps, float(np.mean(aucs))


def search(task: PeopleTask, job: Job, folds: list[Fold]) -> list[Config]:
    """Return the configurations, best first, each with its best number of steps."""
    from ray import tune
    from ray.air.integrations.mlflow import MLflowLoggerCallback
    from ray.tune.schedulers import ASHAScheduler
    from ray.tune.search.optuna import OptunaSearch

    parameters = task.space.methods[METHOD]
    fixed = {name: own.checkpoints or own.value for name, own in parameters.items()}
    published = {name: own.published for name, own in parameters.items()}
    published = {name: value for name, value in published.items() if value is not None}

    def trial(config: Config, folds: list[Fold]) -> None:
        torch.set_num_threads(1)
        best = 0.0, 0
        for steps, auc in curve(config, folds, job.seeds, job.setting):
            best = max(best, (auc, steps))
            tune.report({"auc": best[0], "best_steps": best[1]})

    class PublishedFirst(OptunaSearch):
        """The published values may lie outside the ranges, which `points_to_evaluate` refuses."""

        first = published

        def suggest(self, trial_id: str) -> Any:
            config, self.first = fixed | (super().suggest(trial_id) or {}) | self.first, {}
            return config

    results = tune.Tuner(
        tune.with_resources(tune.with_parameters(trial, folds=folds), _resources(job)),
        tune_config=tune.TuneConfig(
            metric="auc",
            mode="max",
            search_alg=PublishedFirst(distributions(parameters), "auc", "max", seed=task.seed),
            scheduler=ASHAScheduler(reduction_factor=2),
            num_samples=job.trials,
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
    ends = [results[number].metrics or {} for number in range(len(results))]
    ends.sort(key=lambda end: -end["auc"])
    return [end["config"] | {"steps": end["best_steps"]} for end in ends]


def refitted(config: Config, fold: Fold, setting: Mapping[str, bool]) -> Any:
    """Return one model's log-odds for the test users or, where there are none, its weights."""
    torch.set_num_threads(1)
    trainer = fold.trainer(config, setting)
    trainer.train(config["steps"])
    return fold.odds(trainer) if fold.tasks else trainer.weights()


def nested_score(job: Job) -> float:
    import ray

    overrides = {**job.request.overrides, "inner_folds": INNER_FOLDS}
    task = people_task(replace(job.request, overrides=overrides))
    settings, stored = task.protocol.settings, ray.put(task)
    prepare: Any = ray.remote(prepared)
    splits = {
        fold: ray.get(
            [prepare.remote(stored, fold, k) for k in (None, *range(INNER_FOLDS * job.repeats))]
        )
        for fold in task.protocol.folds
    }
    best = {fold: search(task, job, own[1:])[: settings.top] for fold, own in splits.items()}
    refit: Any = ray.remote(num_gpus=_resources(job)["gpu"], max_calls=0)(refitted)
    models = {
        fold: [
            refit.remote(configs[k % len(configs)], splits[fold][0], job.setting)
            for k in range(settings.models)
        ]
        for fold, configs in best.items()
    }
    torch.save(ray.get(models.pop(EVERYONE)), "stock-model.pt")
    scored = [fold for fold in models if splits[fold][0].tasks]
    aucs = [splits[fold][0].aucs(ray.get(models[fold])) for fold in scored]
    return float(np.concatenate(aucs).mean())


def _resources(job: Job) -> dict[str, float]:
    return {"cpu": 1, "gpu": 1 / job.sharers if best_device() == "cuda" else 0}


if __name__ == "__main__":
    given = pickle.loads(Path(sys.argv[1]).read_bytes())
    os.environ["TUNE_MAX_PENDING_TRIALS_PG"] = str(given.sharers)  # start the actors together
    with connected(None):
        print(nested_score(given))
