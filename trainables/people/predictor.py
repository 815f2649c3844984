"""Predict with the model that a per-user study exported."""

from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.model_files import TRUSTED_METHODS, read_description
from trainables.errors import StudyError
from trainables.people.data.embeddings import Embedder
from trainables.people.data.features import raw_features
from trainables.people.data.inputs import required_columns
from trainables.people.methods import METHODS
from trainables.people.new_rows import FileOfRows, by_user
from trainables.people.questions import Questions
from trainables.people.rows import UNKNOWN
from trainables.people.stored_model import PeopleDescription, load
from trainables.people.support_file import read_support


class PerUserModel:
    def __init__(self, folder: Path, trusted: Collection[str]) -> None:
        """Importing a module runs it, so the user must have named each of their own `trusted`."""
        self._description = read_description(folder, PeopleDescription)
        for name in self._description.methods:
            if name not in METHODS and name not in trusted:
                raise StudyError(
                    f"this model would import and run {name}. If you trust that, name it with "
                    f"--method or, under MLflow, in {TRUSTED_METHODS}."
                )
        self._pipelines = load(folder, self._description)
        self._embedder = Embedder(self._description.encoder, self._description.encoder_layer)
        self.columns = required_columns(self._description.blocks)

    def predict(
        self,
        chunks: Iterator[pd.DataFrame],
        source: Path,
        support: Path | pd.DataFrame | None = None,
    ) -> Iterator[pd.DataFrame]:
        """A row with no user is scored by itself."""
        description, told = self._description, None
        new = FileOfRows.read(pd.concat(chunks), source, description, is_support=False)
        if support is not None:
            told = FileOfRows.read(
                *read_support(support, description), description, is_support=True
            )
        users, kind = list(by_user(new, told, description)), description.kind
        files = [new, told] if told else [new]
        raw = np.vstack([self._features(file.inputs) for file in files])
        label = kind.labels(np.nan_to_num(np.concatenate([file.rating for file in files])))
        questions = Questions(users, raw, label, np.full(len(raw), UNKNOWN))
        ensemble = description.ensemble
        predictions = ensemble.predict([own.predict(questions) for own in self._pipelines])
        columns = kind.columns(predictions)
        interval = ensemble.interval(predictions, questions.known())
        if interval is not None:
            columns["low"], columns["high"] = interval
        yield pd.DataFrame(columns, np.concatenate([user.rows for user in users])).sort_index()

    def _features(self, inputs: pd.DataFrame) -> np.ndarray:
        raw, _ = raw_features(inputs, self._description.blocks, self._embedder)
        return raw
