"""The method's result, and the tables that a text study leaves in MLflow."""

from dataclasses import asdict

import numpy as np
import pandas as pd

from trainables.core.summary import ExperimentResult, LanguageGroup, MethodResult, ModelMember
from trainables.core.task import SearchResult, count_trials
from trainables.errors import StudyError
from trainables.text.evaluation import language_scores
from trainables.text.experiments import Experiment
from trainables.text.protocol import METHOD, SEARCH, Protocol
from trainables.text.refit import Refit


def study_tables(
    protocol: Protocol, search: SearchResult[Refit], row_numbers: np.ndarray
) -> dict[str, pd.DataFrame]:
    """`row_numbers` has each original text's place in its file."""
    rows = protocol.rows
    predictions = pd.DataFrame(
        {
            "row": row_numbers[protocol.test],
            "query": True,
            "language": rows.language[protocol.test],
            "label": rows.label[protocol.test],
            "prediction": np.mean([refit.test_predictions for refit in search.refits], axis=0),
        }
    )
    predictions[METHOD] = predictions["prediction"]
    if predictions["prediction"].nunique() < 2:
        raise StudyError(
            "the final model gives every test text the same prediction, so there is no correlation "
            "to report. Check that the encoder knows the texts' words, or lower its rates."
        )
    trained = protocol.whole().training_rows(rows, search.chosen[0].config)
    training = pd.DataFrame(
        {
            "label": rows.label[trained],
            "language": rows.language[trained],
            "translated": rows.is_translation[trained],
        }
    )
    return {
        "predictions": predictions.set_axis(predictions["row"].to_numpy()),
        "scores": language_scores(predictions, rows.languages(protocol.training), protocol.metric),
        "training": training.value_counts().reset_index(),
    }


def method_result(
    protocol: Protocol, search: SearchResult[Refit], scores: pd.DataFrame
) -> MethodResult:
    overall, best = scores.iloc[0], search.chosen[0]
    groups = scores[scores["kind"] != "language"].set_index("group").to_dict("index")
    beats_chance = bool(overall["low"] > (protocol.metric.chance or 0))
    result = MethodResult(
        score=overall["r"],
        interval=(overall["low"], overall["high"]),
        selected=[trial.config for trial in search.chosen],
        recommended=best.config if beats_chance else {},
        beats_chance=beats_chance,
        best_inner_score=protocol.metric.sign * (best.outcome.score or 0),
        groups={name: LanguageGroup(**group) for name, group in groups.items()},
    )
    count_trials(result, [search])
    return result


def exported_members(search: SearchResult[Refit]) -> list[ModelMember]:
    """Votes are equal. A probe has one too, and is no trial."""
    share = 1 / len(search.refits)
    return [
        ModelMember(method=METHOD, fold=SEARCH.fold, trial=t.number, share=share, config=t.config)
        for t in search.chosen
    ]


def experiment_result(
    protocol: Protocol, plan: Experiment, search: SearchResult[Refit]
) -> ExperimentResult:
    score = None
    if search.chosen:
        score = protocol.metric.sign * (search.chosen[0].outcome.score or 0)
    return ExperimentResult(**asdict(plan), score=score)
