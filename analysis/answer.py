"""A study's result in plain sentences, which open the terminal's ending, the report and MLflow."""

from collections.abc import Mapping

import pandas as pd

from analysis.people.answer import people_answer
from analysis.text.answer import text_answer
from trainables.core.summary import PeopleSummary, Summary, TextSummary


def answer(summary: Summary, tables: Mapping[str, pd.DataFrame]) -> list[str]:
    if isinstance(summary, PeopleSummary):
        return people_answer(summary, tables["users"])
    assert isinstance(summary, TextSummary)
    return text_answer(summary)
