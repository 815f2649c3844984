"""Score the test set, once, and put the final model together."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from analysis.statistics import correlations
from trainables.errors import StudyError
from trainables.intimacy.model import export
from trainables.intimacy.splits import hold_out
from trainables.model_files import below
from trainables.search.task import Findings, Refit, Search

if TYPE_CHECKING:
    from trainables.intimacy.task import IntimacyTask

METHOD = "xlm-r"
SEARCH = Search(METHOD, "validation")


def conclude(task: "IntimacyTask", refits: Mapping[Search, Refit], model: Path) -> Findings:
    rows, refit = task.rows, refits[SEARCH]
    best, languages = refit.chosen[0], sorted(set(rows.language[task.training].tolist()))
    predictions = pd.DataFrame(
        {
            "language": rows.language[task.test],
            "label": rows.label[task.test],
            "prediction": np.mean(list(below(refit.arrays, "test").values()), 0),
        }
    )
    if predictions["prediction"].nunique() < 2:
        raise StudyError(
            "the final model gives every test text the same prediction, so there is no correlation "
            "to report. Check that the encoder knows the texts' words, or lower its rates."
        )
    scores = correlations(predictions, languages)
    overall = scores.iloc[0]
    found: dict[str, Any] = {
        "score": float(overall["r"]),
        "interval": [float(overall["low"]), float(overall["high"])],
        "selected": [trial.config for trial in refit.chosen],
        "recommended": best.config,
        "best_inner_score": best.outcome.score,
        "groups": {
            row.pop("group"): row for row in scores[scores["kind"] != "language"].to_dict("records")
        },
    }
    export(model, task, refit)
    summary = {
        "metric": "Pearson r on the test set",
        "rows": task.facts["rows"],
        "test_rows": len(task.test),
        "test": task.facts["test"],
        "synthetic": task.facts["synthetic"],
        "labels": task.facts["labels"],
        "settings": task.settings.model_dump(exclude={"translations"})
        | {"held_out": task.held_out},
        "languages": languages,
        "translated_into": sorted(set(rows.language[rows.ratio >= 0].tolist())),
        "bands": task.edges,
        "not_searched": task.facts["not_searched"],
        "experiments": {
            name: asdict(plan) | {"score": _score(refits[Search(name, "experiment")])}
            for name, plan in task.experiments.items()
        },
        "methods": {METHOD: found},
    }
    trained = hold_out(rows, task.training, task.test).training_rows(rows, best.config)
    counts = pd.DataFrame(
        {
            "label": rows.label[trained],
            "language": rows.language[trained],
            "translated": rows.ratio[trained] >= 0,
        }
    )
    tables = {
        "predictions": predictions,
        "scores": scores,
        "training": counts.value_counts().reset_index(),
    }
    return Findings(summary, tables)


def _score(experiment: Refit) -> float | None:
    """None if its one trial failed."""
    return experiment.chosen[0].outcome.score if experiment.chosen else None
