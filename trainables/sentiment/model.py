"""The model that a per-user study exports: each method's scaler and committee, and their blend."""

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from trainables.cells import filled, some
from trainables.errors import StudyError, StudyWarning
from trainables.model_files import TRUSTED_METHODS, below, write_model
from trainables.pretrained import locate
from trainables.reading import key, read_table
from trainables.search.task import Arrays
from trainables.sentiment.blend import Blend, Scored, support_gain
from trainables.sentiment.committee import Committee
from trainables.sentiment.corpus import Block, Columns, Scale
from trainables.sentiment.embeddings import Embedder
from trainables.sentiment.features import Scaler, raw_features
from trainables.sentiment.inputs import read_inputs, read_users
from trainables.sentiment.labels import read_ratings, refuse_other_scale
from trainables.sentiment.method import Support
from trainables.sentiment.methods import METHODS, find_method
from trainables.sentiment.ordering import time_order
from trainables.times import read_times

if TYPE_CHECKING:
    from trainables.sentiment.task import SentimentTask

MOST_SUPPORT = 1000  # rows of one user
ROWS_AT_ONCE = 4096
NOBODY = ""  # the user of a row that names none
PREFIX = "model"  # of the model's arrays among a refit's


def to_arrays(scaler: Scaler, committee: Committee) -> Arrays:
    tensors = {f"scaler/{name}": tensor for name, tensor in vars(scaler).items()}
    for k, state in enumerate(committee.states):
        tensors |= {f"state/{k}/{name}": tensor for name, tensor in state.items()}
    tensors["weights"] = torch.tensor(committee.weights, dtype=torch.float64)
    return {
        f"{PREFIX}/{name}": tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()
    }


def export(folder: Path, task: "SentimentTask", refits: Mapping[str, Arrays], blend: Blend) -> None:
    cohort = task.cohort
    description = {
        "task": task.kind,
        "dataset": task.dataset,
        "synthetic": task.facts["synthetic"],
        "methods": list(refits),
        "blocks": [asdict(block) for block in cohort.blocks],
        "encoder": locate(cohort.settings.encoder),
        "encoder_layer": cohort.settings.encoder_layer,
        "columns": asdict(cohort.columns),
        "threshold": cohort.threshold,
        "scale": asdict(cohort.scale),
        "seed": task.seed,
        "blend": asdict(blend),
        "holds_rows": any(method.holds_rows for method in task.methods.values()),
    }
    arrays = {
        f"{method}/{name}": array
        for method, stored in refits.items()
        for name, array in below(stored, PREFIX).items()
    }
    write_model(folder, description, arrays)


def _from_arrays(name: str, arrays: Arrays) -> tuple[Scaler, Committee]:
    def tensors(prefix: str) -> dict[str, torch.Tensor]:
        return {part: torch.from_numpy(array) for part, array in below(arrays, prefix).items()}

    method, weights = find_method(name), arrays["weights"].tolist()
    states = [method.restore(tensors(f"state/{k}")) for k in range(len(weights))]
    return Scaler(**tensors("scaler")), Committee(method, states, weights)


class PerUserModel:
    def __init__(
        self, description: Mapping[str, Any], arrays: Arrays, trusted: Collection[str]
    ) -> None:
        """Importing a module runs it, so the user must have named each of their own `trusted`."""
        for name in description["methods"]:
            if name not in METHODS and name not in trusted:
                raise StudyError(
                    f"this model would import and run {name}. If you trust that, name it with "
                    f"--method or, under MLflow, in {TRUSTED_METHODS}."
                )
        self._description, self._roles = description, Columns(**description["columns"])
        self._blocks = [Block(**block) for block in description["blocks"]]
        self._blend = Blend(**description["blend"])
        self._parts = [_from_arrays(name, below(arrays, name)) for name in description["methods"]]
        self.columns = [name for block in self._blocks for name in block.columns]

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        """The probability that each row is positive. A row with no user is scored by itself."""
        table = pd.concat(chunks)
        inputs, user = read_inputs(table, self._blocks, source), self._users(table)
        order, raw = self._in_time_order(table, inputs, user, source), self._features(inputs)
        shots = self._read_support(support, set(user)) if support else {}
        found = np.empty(len(table))
        for name, places in pd.Series(order).groupby(user[order]):
            rows, (known, label) = places.to_numpy(), shots.get(str(name), (raw[:0], np.zeros(0)))
            found[rows] = self.probabilities(raw[rows], known, label, name != NOBODY)
        yield found

    def probabilities(
        self, raw: np.ndarray, support: np.ndarray, label: np.ndarray, in_sequence: bool
    ) -> np.ndarray:
        """For rows that share a support. If they are `in_sequence`, they are in time order."""
        scores = []
        for scaler, committee in self._parts:
            x = scaler(np.vstack([support, raw]))
            shots = Support(x[: len(label)], x.new_tensor(label))
            scores.append(
                np.hstack([committee.scores(rows, shots) for rows in x.split(ROWS_AT_ONCE)])
            )
            if len(scores) == 1:
                gain = support_gain(x[len(label) :], shots.x)
        on_support, on_rows = np.split(np.stack(scores), [len(label)], axis=-1)
        return self._blend.probabilities(Scored(on_rows, on_support, label, gain, in_sequence))

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._description["encoder"], self._description["encoder_layer"])

    def _features(self, inputs: pd.DataFrame) -> np.ndarray:
        return np.hstack(raw_features(inputs, self._blocks, lambda texts: self._embedder(texts)))

    def _users(self, table: pd.DataFrame) -> np.ndarray:
        column = key(self._roles.user)
        if column not in table:
            return np.full(len(table), NOBODY)
        return read_users(table, column).to_numpy(object)

    def _in_time_order(
        self, table: pd.DataFrame, inputs: pd.DataFrame, user: np.ndarray, path: Path
    ) -> np.ndarray:
        """Positions. With no order column, each user's rows are taken as they come."""
        column, named = key(self._roles.order), user != NOBODY
        if not (self._roles.order and column in table and named.any()):
            return np.arange(len(table))
        filled(table[column][named], path)
        time = read_times(table[named], column, path).reindex(table.index).to_numpy()
        if self._description["seed"] is None:  # format 1 kept the file's order among ties
            return np.argsort(time, kind="stable")
        return time_order(user, time, inputs, np.zeros(len(table)), self._description["seed"])

    def _read_support(
        self, path: Path, users: set[str]
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        notes, column = list[str](), key(self._roles.label)
        table = read_table(path, [*self.columns, self._roles.label], notes)
        for note in notes:
            warnings.warn(note, StudyWarning, stacklevel=1)
        scale = Scale(**self._description["scale"]) if self._description["scale"] else None
        rating = read_ratings(table, column, scale.words if scale else (), path)
        if scale:
            refuse_other_scale(table[column], rating, scale, path)
        label = rating.to_numpy() >= self._description["threshold"]
        raw = self._features(read_inputs(table, self._blocks, path))
        owners = dict(table.groupby(self._users(table)).indices)
        if len(users) == len(owners) == 1 and NOBODY in (*users, *owners):
            owners = {next(iter(users)): np.arange(len(table))}
        if not owners.keys() & users:
            raise StudyError(
                f"no row of {path} is of a user in the input. With several users, both files "
                f"need the column {self._roles.user}."
            )
        if strangers := sorted(owners.keys() - users):
            self._name_strangers(strangers, users, path)
        if max(map(len, owners.values())) > MOST_SUPPORT:
            raise StudyError(
                f"{path} has over {MOST_SUPPORT:,} rows of one user, which is the limit"
            )
        return {user: (raw[rows], label[rows]) for user, rows in owners.items()}

    @staticmethod
    def _name_strangers(strangers: list[str], users: set[str], path: Path) -> None:
        """A support file may cover more users than the input. Another spelling is a mistake."""
        spellings = {key(user): user for user in users}
        for name in strangers:
            if key(name) in spellings:
                raise StudyError(
                    f"{path} has the user {name}, and the input has {spellings[key(name)]}: "
                    "spell them alike"
                )
        warnings.warn(
            f"{path} has users that the input lacks, whose rows are not used: {some(strangers)}",
            StudyWarning,
            stacklevel=1,
        )
