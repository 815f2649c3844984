"""Score the held-out predictions, once, and put the final model together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.published import published_auc
from analysis.statistics import mean_interval
from trainables.search.task import Findings, Refit, Search, Trial
from trainables.sentiment.blend import Blend, fit_blend
from trainables.sentiment.committee import validation_scores
from trainables.sentiment.model import export
from trainables.sentiment.scoring import auc, pooled_scores

if TYPE_CHECKING:
    from trainables.sentiment.task import SentimentTask

EVERYONE = "all"  # the fold whose search sees every user: it recommends, and is never a result
ENSEMBLE = "ensemble"
Refits = Mapping[Search, Refit]


def conclude(task: "SentimentTask", refits: Refits, model: Path) -> Findings:
    cohort, outer = task.cohort, [fold for fold in task.folds if fold != EVERYONE]
    teams = {method: [method] for method in task.methods}
    if len(teams) > 1:
        teams[ENSEMBLE] = list(task.methods)

    predictions, tested, methods = {}, {}, {}
    for name, team in teams.items():
        predictions[name] = _held_out(task, refits, team, "tuned", outer)
        methods[name] = found = _scores(task, predictions[name], cohort.own)
        if len(cohort.tested):
            tested[name] = _held_out(task, refits, team, "tuned", [EVERYONE])
            found["test"] = _scores(task, tested[name], cohort.tested)
        if name == ENSEMBLE:
            weights = [np.array(_blend(task, refits, team, "tuned", f).weights) for f in outer]
            found["selected"] = [
                dict(zip(team, (w / w.sum()).tolist(), strict=True)) for w in weights
            ]
            continue
        best = [refits[Search(name, fold)].chosen[0] for fold in outer]
        found["selected"] = [trial.config for trial in best]
        found["recommended"] = refits[Search(name, EVERYONE)].chosen[0].config
        found["best_inner_score"] = float(np.mean([trial.outcome.score for trial in best]))  # type: ignore[arg-type]
        found["published"] = published_auc(task.dataset, name, cohort.settings.modalities)
        if all("untuned" in refits[Search(name, fold)].arrays for fold in outer):
            untuned = predictions[f"{name} (untuned)"] = _held_out(
                task, refits, team, "untuned", outer
            )
            found["untuned"] = _scores(task, untuned, cohort.own)

    final = {method: refits[Search(method, EVERYONE)].arrays for method in task.methods}
    export(model, task, final, _blend(task, refits, list(final), "tuned", EVERYONE))
    unscored = [str(cohort.names[user]) for user in cohort.own if not cohort.scorable(user)]
    summary = {
        "metric": "mean per-user AUC",
        "rows": len(cohort.rows_of(cohort.own)),
        "users": len(cohort.own),
        "scored_users": len(cohort.own) - len(unscored),
        "unscored_users": unscored,
        "features": sum(cohort.widths),
        "synthetic": task.facts["synthetic"],
        "sister": task.facts["sister"],
        "labels": task.facts["labels"],
        "settings": cohort.settings.model_dump(),
        "methods": methods,
    }
    fold_of = {user: fold for fold in outer for user in task.folds[fold]}
    users = pd.DataFrame(
        {
            "user": cohort.names[cohort.own],
            "fold": [fold_of[user] for user in cohort.own],
            "rows": np.diff(cohort.starts)[cohort.own],
            "positives": [cohort.label[cohort.rows(user)].sum() for user in cohort.own],
        }
        | {name: _user_aucs(task, p, cohort.own) for name, p in predictions.items()}
    )
    tables = {
        "users": users,
        "predictions": _by_row(task, predictions, cohort.own),
        "neighbours": _neighbours(task, refits, outer),
    }
    if tested:
        tables["test_predictions"] = _by_row(task, tested, cohort.tested)
    return Findings(summary, tables)


def _by_row(
    task: "SentimentTask", predictions: Mapping[str, np.ndarray], users: np.ndarray
) -> pd.DataFrame:
    """By user, then in time order."""
    cohort, rows = task.cohort, task.cohort.rows_of(users)
    names = np.repeat(cohort.names[users], np.diff(cohort.starts)[users])
    columns = {"label": cohort.label, "query": cohort.query, **predictions}
    return pd.DataFrame({"user": names} | {name: column[rows] for name, column in columns.items()})


def _entry(task: "SentimentTask", refit: Refit, entry: str) -> list[Trial]:
    if entry == "untuned":
        return [trial for trial in refit.chosen if trial.number == 0]
    return refit.chosen[: task.cohort.settings.top]


def _blend(task: "SentimentTask", refits: Refits, team: list[str], entry: str, fold: str) -> Blend:
    validation = [validation_scores(_entry(task, refits[Search(m, fold)], entry)) for m in team]
    return fit_blend(task.cohort, task.training_users(fold), validation)


def _held_out(
    task: "SentimentTask", refits: Refits, team: list[str], entry: str, folds: Sequence[str]
) -> np.ndarray:
    """A probability for each row of the folds' test users, and NaN for other rows."""
    cohort = task.cohort
    found = np.full(len(cohort.label), np.nan)
    for fold in folds:
        blend = _blend(task, refits, team, entry, fold)
        scores = np.stack([refits[Search(method, fold)].arrays[entry] for method in team])
        gains = refits[Search(team[0], fold)].arrays["gain"]
        for user in task.folds[fold]:
            label, support = cohort.label[cohort.rows(user)], cohort.support(user)
            own, scores = np.split(scores, [len(label)], axis=-1)
            gain, gains = np.split(gains, [len(label) * len(support)])
            found[cohort.rows(user)] = blend.probabilities(
                own, own[..., support], label[support], gain.reshape(len(label), len(support))
            )
    return found


def _user_aucs(task: "SentimentTask", predicted: np.ndarray, users: np.ndarray) -> np.ndarray:
    cohort, found = task.cohort, np.full(len(users), np.nan)
    for k, user in enumerate(users):
        if cohort.scorable(user):
            rows = cohort.rows(user)
            query = cohort.query[rows]
            found[k] = auc(predicted[rows][query], cohort.label[rows][query])
    return found


def _scores(task: "SentimentTask", predicted: np.ndarray, users: np.ndarray) -> dict[str, Any]:
    cohort = task.cohort
    per_user = _user_aucs(task, predicted, users)
    rows = cohort.rows_of(users)
    query, owner = (
        cohort.query[rows],
        np.repeat(np.arange(len(users)), np.diff(cohort.starts)[users]),
    )
    found = {"score": float(np.nanmean(per_user)), "interval": list(mean_interval(per_user))}
    return found | pooled_scores(predicted[rows][query], cohort.label[rows][query], owner[query])


def _neighbours(task: "SentimentTask", refits: Refits, folds: Sequence[str]) -> pd.DataFrame:
    """For each method with an encoder and each user: how often nearest neighbours disagree."""
    cohort, tables = task.cohort, []
    for search, refit in refits.items():
        if search.fold in folds and "disagreement" in refit.arrays:
            users = task.folds[search.fold]
            table = pd.DataFrame(refit.arrays["disagreement"].T, columns=["within", "across"])
            names = np.repeat(cohort.names[users], np.diff(cohort.starts)[users])
            tables.append(table.assign(method=search.method, user=names))
    if not tables:
        return pd.DataFrame(columns=["method", "user", "within", "across"])
    return pd.concat(tables).groupby(["method", "user"], as_index=False).mean()
