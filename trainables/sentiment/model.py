"""The model that a per-user study exports: each method's scaler and committee, and their blend."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch

from trainables.errors import StudyError
from trainables.model_files import below, write_model
from trainables.pretrained import locate
from trainables.reading import key, read_table
from trainables.search.task import Arrays
from trainables.sentiment.blend import Blend, support_gain
from trainables.sentiment.committee import Committee
from trainables.sentiment.corpus import Block, Columns
from trainables.sentiment.embeddings import Embedder
from trainables.sentiment.features import Scaler, raw_features
from trainables.sentiment.method import Support
from trainables.sentiment.methods import find_method
from trainables.sentiment.table import in_time_order, read_inputs, read_ratings

if TYPE_CHECKING:
    from trainables.sentiment.task import SentimentTask

MOST_SUPPORT = 1000  # rows of one user
ROWS_AT_ONCE = 4096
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
        "blend": asdict(blend),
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
    def __init__(self, description: Mapping[str, Any], arrays: Arrays) -> None:
        self._description, self._roles = description, Columns(**description["columns"])
        self._blocks = [Block(**block) for block in description["blocks"]]
        self._blend = Blend(**description["blend"])
        self._parts = [_from_arrays(name, below(arrays, name)) for name in description["methods"]]
        self.columns = [name for block in self._blocks for name in block.columns]

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        """The probability that each row is positive. A table with no user column is one user's."""
        table = in_time_order(pd.concat(chunks), self._roles, source)
        raw, users = self._features(table, source), self._by_user(table)
        shots = self._read_support(support, list(users)) if support else {}
        found = np.empty(len(table))
        for user, rows in users.items():
            known = shots.get(user, (raw[:0], np.zeros(0)))
            found[table.index[rows] - 1] = self.probabilities(raw[rows], *known)
        yield found

    def probabilities(self, raw: np.ndarray, support: np.ndarray, label: np.ndarray) -> np.ndarray:
        """For one user's rows in time order."""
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
        return self._blend.probabilities(on_rows, on_support, label, gain)

    @cached_property
    def _embedder(self) -> Embedder:
        return Embedder(self._description["encoder"], self._description["encoder_layer"])

    def _features(self, table: pd.DataFrame, path: Path) -> np.ndarray:
        inputs = read_inputs(table, self._blocks, path)
        return np.hstack(raw_features(inputs, self._blocks, lambda texts: self._embedder(texts)))

    def _by_user(self, table: pd.DataFrame) -> dict[Any, np.ndarray]:
        column = key(self._roles.user)
        return (
            dict(table.groupby(column).indices)
            if column in table
            else {None: np.arange(len(table))}
        )

    def _read_support(
        self, path: Path, users: list[Any]
    ) -> dict[Any, tuple[np.ndarray, np.ndarray]]:
        table = read_table(path, [*self.columns, self._roles.label])
        label = read_ratings(table, self._roles, path) >= self._description["threshold"]
        raw, owners = self._features(table, path), self._by_user(table)
        if len(users) == len(owners) == 1 and None in (*users, *owners):
            owners = {users[0]: np.arange(len(table))}
        if not owners.keys() & set(users):
            raise StudyError(
                f"no row of {path} is of a user in the input. With several users, both files "
                f"need the column {self._roles.user}."
            )
        if max(map(len, owners.values())) > MOST_SUPPORT:
            raise StudyError(
                f"{path} has over {MOST_SUPPORT:,} rows of one user, which is the limit"
            )
        return {user: (raw[rows], label.to_numpy()[rows]) for user, rows in owners.items()}
