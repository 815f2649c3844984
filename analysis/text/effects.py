"""What the hyperparameters of a text study did."""

from collections.abc import Iterator

import pandas as pd
from scipy import stats

from analysis.cells import Number, p_value
from analysis.searches import varied
from analysis.statistics import LEVEL, holm
from analysis.store import TextStudy
from analysis.tables import Table, filled_columns

FINAL, WHOLE = "validation", "xlm-r"  # the search over every training text; the paper's method


def effects(study: TextStudy) -> Iterator[Table | str]:
    if "effects" in study.tables:
        yield from _one_at_a_time(study)
    if WHOLE in study.methods:
        yield from _over_trials(study, WHOLE)


def _one_at_a_time(study: TextStudy) -> Iterator[Table | str]:
    table = study.tables["effects"].set_index("hyperparameter").astype(float)
    rows = [
        {
            "hyperparameter": name,
            "change": "to their highest"
            if pd.isna(own["to"])
            else f"{own['from']:.2g} to {own['to']:.2g}",
            "gain": _gain(own, ""),
            "in a language left out": _gain(own, "new_"),
        }
        for name, own in table.iterrows()
    ]
    caption = (
        f"The gain in validation {study.summary.metric_label} when one value is changed, in the "
        "best head with γ and the ratios at their lowest. The intervals are paired, and are not "
        "corrected for their number."
    )
    yield Table(
        "changes", "What γ, the translations and a second encoder do", caption, filled_columns(rows)
    )
    helped = ", ".join(table.index[table["low"] > 0]) or "none"
    hurt = ", ".join(table.index[table["high"] < 0]) or "none"
    yield f"Raising these clearly helped: {helped}. Raising these clearly hurt: {hurt}."


def _gain(row: pd.Series, prefix: str) -> Number | None:
    gain, low, high = (row[prefix + name] for name in ("gain", "low", "high"))
    return None if pd.isna(gain) else Number(gain, "+.4f", (low, high))


def _over_trials(study: TextStudy, method: str) -> Iterator[Table | str]:
    trials = study.trials.query("state == 'complete'")
    trials = trials[(trials["method"] == method) & (trials["fold"] == FINAL)]
    values = varied(trials).select_dtypes("number")
    if len(trials) < 4 or values.empty:
        return
    tests = [stats.spearmanr(values[name], trials["score"]) for name in values]
    adjusted = holm([test.pvalue for test in tests])
    cells = pd.DataFrame(
        {
            "hyperparameter": values.columns,
            "best trial": [Number(value, ".3g") for value in values.iloc[trials["score"].argmax()]],
            "rank correlation with the score": [Number(test.statistic, "+.2f") for test in tests],
            "p": list(map(p_value, adjusted)),
        }
    )
    caption = f"Over the {len(trials)} complete trials of {method}, with Holm's correction."
    yield Table("effects", "What each hyperparameter did", caption, cells)
    if effective := list(values.columns[adjusted < LEVEL]):
        named = ", ".join(effective)
        yield f"These had a measurable effect on the inner score: {named}. No other did."
    else:
        yield f"In {len(trials)} trials, no hyperparameter measurably moved the inner score."
