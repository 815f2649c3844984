"""An exported model as MLflow's pyfunc: one prediction for each record, in any form of request."""

from collections.abc import Callable, Mapping
from io import StringIO
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import INVALID_PARAMETER_VALUE

from trainables.core.model_files import LOADER
from trainables.errors import StudyError
from trainables.tracking.internals import replace_csv_parser, skip_signature_checks

SOURCE = Path("the input")


class BadInput(MlflowException, StudyError):
    """MLflow's server shows its client the message of no other kind of exception."""

    def __init__(self, message: str) -> None:
        super().__init__(message, INVALID_PARAMETER_VALUE)


class Pyfunc:
    def __init__(self, predict: Callable[[pd.DataFrame], pd.DataFrame], columns: list[str]) -> None:
        """`columns` are those that the model's input must have."""
        self._predict, self._columns = predict, columns
        # The server guesses a CSV's types, which makes one user of 007 and 7, and nothing of the
        # text NA.
        replace_csv_parser(_csv_as_text)
        # MLflow would drop a column Person where the signature has person, and score rows alone.
        skip_signature_checks(LOADER)

    def predict(self, model_input: Any, params: object = None) -> np.ndarray | pd.DataFrame:
        """Where a prediction is one number and no more, the answer is an array."""
        try:
            predictions = self._predict(self._frame(model_input))
        except StudyError as error:
            raise BadInput(str(error)) from None
        return predictions if predictions.shape[1] > 1 else predictions["prediction"].to_numpy()

    def _frame(self, given: Any) -> pd.DataFrame:
        """Take a table, columns, records, one record, or the values of a model's only column."""
        if isinstance(given, pd.DataFrame):
            return given
        given = _plain(given)
        if isinstance(given, dict) and not any(isinstance(v, list) for v in given.values()):
            given = [given]
        elif len(self._columns) == 1 and not isinstance(given, dict):
            values = given if isinstance(given, list) else [given]
            if not any(isinstance(value, dict) for value in values):
                given = {self._columns[0]: values}
        try:
            return pd.DataFrame(given, dtype=object)
        except (ValueError, TypeError) as error:
            raise StudyError(f"{SOURCE} is not a table: {error}") from None


def _plain(value: Any) -> Any:
    """Unwrap the arrays in which the server puts each value of a request."""
    if isinstance(value, Mapping):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    if isinstance(value, np.ndarray | pd.Series):
        return value.tolist()
    return value


def _csv_as_text(csv_input: IO[str] | str) -> pd.DataFrame:
    text = Path(csv_input).read_text("utf-8") if isinstance(csv_input, str) else csv_input.read()
    text = text.strip("\r\n")
    one_column = "," not in text.partition("\n")[0]  # in which a blank line is a blank text
    try:
        return pd.read_csv(
            StringIO(text),
            dtype=str,
            na_filter=False,
            index_col=False,
            skip_blank_lines=not one_column,
        )
    except ValueError as error:
        raise BadInput(f"{SOURCE} cannot be read as CSV: {error}") from None
