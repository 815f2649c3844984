"""Predict with the model that a per-user study exported."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.core.model_files import TRUSTED_METHODS, read_description
from trainables.errors import StudyError
from trainables.people.blending.ensemble import Votes
from trainables.people.blending.personal import gather_supports
from trainables.people.committee import SHARED, Committee
from trainables.people.data.embeddings import Embedder
from trainables.people.data.features import raw_features
from trainables.people.data.inputs import required_columns
from trainables.people.methods import METHODS
from trainables.people.new_rows import FileOfRows, UsersRows, by_user
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.rows import NewUser, Rows, Support
from trainables.people.stored_model import PeopleDescription, load
from trainables.people.support_file import read_support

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
        users = list(by_user(new, told, description))
        files = [new, told] if told else [new]
        raw = np.vstack([self._features(file.inputs) for file in files])
        votes = self._votes(users, raw, np.concatenate([file.rating for file in files]))
        predictions = description.blend.predict(votes, description.kind)
        columns = description.kind.columns(predictions)
        interval = description.blend.interval(predictions, votes)
        if interval is not None:
            columns["low"], columns["high"] = interval
        yield pd.DataFrame(columns, np.concatenate([user.rows for user in users])).sort_index()

    def _votes(self, users: Sequence[UsersRows], raw: np.ndarray, rating: np.ndarray) -> Votes:
        def seen_through(preprocessor: Preprocessor) -> list[NewUser]:
            x = preprocessor.transform(raw)
            return [self._new_user(user, x, rating) for user in users]

        scores, on_support = [], []
        for preprocessor, committee in self._stored.methods:
            new_users = seen_through(preprocessor)
            scores.append(_scores(committee, new_users))
            unaided = [NewUser(u.support.rows, u.support.first(0)) for u in new_users]
            has_support = any(len(user.rows) for user in unaided)
            on_support.append(_scores(committee, unaided) if has_support else scores[-1][..., :0])
        supports = gather_supports(
            seen_through(self._stored.personal_scaler), self._description.support_size
        )
        alone = np.array([user.alone for user in users])[supports.user]
        return Votes(np.stack(scores), np.stack(on_support)[:, SHARED], supports, alone)

    def _new_user(self, user: UsersRows, x: np.ndarray, rating: np.ndarray) -> NewUser:
        order = np.zeros(len(user.rows), int) if user.alone else None
        label = self._description.kind.labels(rating[user.support])
        support = Support(Rows.of_new_user(x[user.support]), label, user.known)
        return NewUser(Rows.of_new_user(x[user.rows], order=order), support)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._description.encoder, self._description.encoder_layer)

    def _features(self, inputs: pd.DataFrame) -> np.ndarray:
        """The encoder is loaded only if there is a text to embed."""
        blocks = self._description.blocks
        raw, _ = raw_features(inputs, blocks, lambda texts: self._embedder(texts))
        return raw


def _scores(committee: Committee, users: Sequence[NewUser]) -> np.ndarray:
    parts = []
    for user in users:
        for start in range(0, len(user.rows), ROWS_AT_ONCE):
            part = user[start : start + ROWS_AT_ONCE]
            parts.append(committee.scores(part.rows, part.support))
    return np.concatenate(parts, axis=-1)
