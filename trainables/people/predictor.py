"""Predict with the model that a per-user study exported."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.model_files import TRUSTED_METHODS, read_description
from trainables.errors import StudyError
from trainables.labels.kinds import stored_kind
from trainables.people.blending.ensemble import UserScores
from trainables.people.blending.personal import support_gain
from trainables.people.data.embeddings import Embedder
from trainables.people.data.features import raw_features
from trainables.people.data.inputs import read_inputs
from trainables.people.methods import METHODS
from trainables.people.rows import Rows, Support
from trainables.people.stored_model import PeopleDescription, load
from trainables.people.support_file import NOBODY, read_support, rows_by_user, users_of
from trainables.tables.cells import filled
from trainables.tables.ordering import time_order
from trainables.tables.reading import key
from trainables.tables.times import read_times

ROWS_AT_ONCE = 4096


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
        self._stored = load(folder, self._description)
        self._kind = stored_kind(self._description.threshold)
        self.columns = [name for block in self._description.blocks for name in block.columns]

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        """A row with no user is scored by itself."""
        table, description = pd.concat(chunks), self._description
        inputs, user = read_inputs(table, description.blocks, source), users_of(table, description)
        order, raw = self._in_time_order(table, inputs, user, source), self._features(inputs)
        supports = self._supports(support, set(user)) if support else {}
        no_support = raw[:0], np.zeros(0)
        predictions = np.empty(len(table))
        for name, places in pd.Series(order).groupby(user[order]):
            rows, (known, label) = places.to_numpy(), supports.get(str(name), no_support)
            predictions[rows] = self._predict_user(raw[rows], known, label, name != NOBODY)
        yield predictions

    def _predict_user(
        self, raw: np.ndarray, known: np.ndarray, label: np.ndarray, in_sequence: bool
    ) -> np.ndarray:
        """`known` and `label` are the support. Rows that are `in_sequence` are in time order."""
        shots, both = len(label), np.vstack([known, raw])
        ranks = self._stored.personal_scaler.transform(both)
        places = np.arange(len(raw)) if in_sequence else np.zeros(len(raw), int)
        order = np.concatenate([np.arange(shots), places])
        by_method = []
        for preprocessor, committee in self._stored.methods:
            rows = Rows.of_new_user(preprocessor.transform(both), order=order)
            support = Support(rows[:shots], label)
            parts = [rows[at : at + ROWS_AT_ONCE] for at in range(0, len(rows), ROWS_AT_ONCE)]
            by_method.append(np.hstack([committee.scores(part, support) for part in parts]))
        on_support, on_rows = np.split(np.stack(by_method), [shots], axis=-1)
        gain = support_gain(ranks[shots:], ranks[:shots])
        scores = UserScores(on_rows, on_support, label, gain, in_sequence)
        return self._description.blend.predict(scores, self._kind)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._description.encoder, self._description.encoder_layer)

    def _features(self, inputs: pd.DataFrame) -> np.ndarray:
        """The encoder is loaded only if there is a text to embed."""
        blocks = self._description.blocks
        raw, _ = raw_features(inputs, blocks, lambda texts: self._embedder(texts))
        return raw

    def _in_time_order(
        self, table: pd.DataFrame, inputs: pd.DataFrame, user: np.ndarray, path: Path
    ) -> np.ndarray:
        """Return the rows' positions. With no order column, they are taken as they come."""
        name, seed, named = self._description.columns.order, self._description.seed, user != NOBODY
        if not (name and key(name) in table and named.any()):
            return np.arange(len(table))
        filled(table[key(name)][named], path)
        time = read_times(table[named], key(name), path).reindex(table.index).to_numpy()
        if seed is None:
            return np.argsort(time, kind="stable")
        return time_order(user, time, inputs, np.zeros(len(table)), seed)

    def _supports(self, path: Path, users: set[str]) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """Return the features and the labels of each user's support."""
        table, rating = read_support(path, self._description)
        raw = self._features(read_inputs(table, self._description.blocks, path))
        label = self._kind.labels(rating)
        owners = rows_by_user(table, users, self._description, path)
        return {user: (raw[rows], label[rows]) for user, rows in owners.items()}
