"""Score the held-out predictions, once, and put the final model together."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.published import published_auc
from analysis.statistics import mean_interval
from trainables.search.task import Findings, Refit, Search, Trial
from trainables.sentiment.blend import Blend, Scored
from trainables.sentiment.calibration import fit_blend
from trainables.sentiment.cohort import Cohort
from trainables.sentiment.committee import validation_scores
from trainables.sentiment.model import export
from trainables.sentiment.protocol import ITEM_FOLDS
from trainables.sentiment.scoring import auc, new_item_scores, pooled_scores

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
        blends = {fold: _blend(task, refits, team, "tuned", fold) for fold in outer}
        predictions[name] = _held_out(task, refits, team, "tuned", blends)
        methods[name] = found = _scores(task, predictions[name], cohort.own)
        if cohort.items is not None:
            found["new_items"] = _on_new_items(task, refits, team, blends)
        if len(cohort.tested):
            blend = _blend(task, refits, team, "tuned", EVERYONE)
            tested[name] = _held_out(task, refits, team, "tuned", {EVERYONE: blend})
            found["test"] = _scores(task, tested[name], cohort.tested)
        if name == ENSEMBLE:
            weights = [np.array(blend.weights) for blend in blends.values()]
            found["selected"] = [
                dict(zip(team, (w / w.sum()).tolist(), strict=True)) for w in weights
            ]
            continue
        best = [refits[Search(name, fold)].chosen[0] for fold in outer]
        found["selected"] = [trial.config for trial in best]
        found["recommended"] = refits[Search(name, EVERYONE)].chosen[0].config
        found["best_inner_score"] = float(np.mean([trial.outcome.score for trial in best]))  # type: ignore[arg-type]
        found["published"] = published_auc(task.dataset, name, cohort.settings.modalities)
        searched = task.budget.trials > 1 and any(
            p.searched for p in task.space.methods[name].values()
        )
        if searched and all(_entry(task, refits[Search(name, f)], "untuned") for f in outer):
            blends = {fold: _blend(task, refits, team, "untuned", fold) for fold in outer}
            untuned = _held_out(task, refits, team, "untuned", blends)
            predictions[f"{name} (untuned)"] = untuned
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
        "inflated": cohort.settings.inflated,
        "notes": list(task.table_notes),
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
    users, gains = task.training_users(fold), refits[Search(team[0], fold)].arrays["training_gain"]
    return fit_blend(task.cohort, users, _by_user(task.cohort, users, np.stack(validation), gains))


def _by_user(
    cohort: Cohort, users: np.ndarray, scores: np.ndarray, gains: np.ndarray
) -> list[Scored]:
    """`scores` is (methods, 2, rows). Both it and `gains` hold the `users` end to end."""
    found = []
    for user in users:
        label, support = cohort.label[cohort.rows(user)], cohort.support(user)
        own, scores = np.split(scores, [len(label)], axis=-1)
        gain, gains = np.split(gains, [len(label) * len(support)])
        gain = gain.reshape(len(label), len(support))
        found.append(Scored(own, own[..., support], label[support], gain))
    return found


def _held_out(
    task: "SentimentTask", refits: Refits, team: list[str], entry: str, blends: Mapping[str, Blend]
) -> np.ndarray:
    """A probability for each row of the test users of the blends' folds, and NaN for other rows."""
    cohort = task.cohort
    found = np.full(len(cohort.label), np.nan)
    for fold, blend in blends.items():
        arrays, users = [refits[Search(method, fold)].arrays for method in team], task.folds[fold]
        # Where the search chose trial 0 alone, the tuned model is the untuned one.
        scores = np.stack([stored.get(entry, stored["tuned"]) for stored in arrays])
        by_user = _by_user(cohort, users, scores, arrays[0]["gain"])
        found[cohort.rows_of(users)] = np.concatenate([blend.probabilities(u) for u in by_user])
    return found


def _on_new_items(
    task: "SentimentTask", refits: Refits, team: list[str], blends: Mapping[str, Blend]
) -> dict[str, Any] | None:
    """Each query row is predicted by a model that saw neither its user nor its item."""
    cohort, item, item_fold = task.cohort, task.cohort.items, task.item_folds()
    assert item is not None
    rows = cohort.rows_of(cohort.own)
    by_fold = [_held_out(task, refits, team, f"items-{k}", blends) for k in range(ITEM_FOLDS)]
    predicted = np.stack(by_fold)[item_fold, rows]
    user = np.repeat(cohort.own, np.diff(cohort.starts)[cohort.own])
    rated = user * (item.max() + 1) + item
    new = ~np.isin(rated, rated[~cohort.query[rows]])  # nor is it among the user's support
    label = cohort.label[rows]
    found = new_item_scores(predicted[new], label[new], user[new], item[new], item_fold[new])
    return found and found | _marks(cohort)


def _marks(cohort: Cohort) -> dict[str, bool]:
    return {"inflated": True} if cohort.settings.inflated else {}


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
    found: dict[str, Any] = {"score": float(np.nanmean(per_user))}
    found["interval"] = list(mean_interval(per_user))
    found |= _marks(cohort)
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
