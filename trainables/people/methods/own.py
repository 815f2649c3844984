"""A researcher's own method, named as module:name. docs/own-method.md has the contract."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from search_spaces.loader import MethodSpace
from trainables.core.arrays import Arrays
from trainables.core.identity import Version
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.methods.own_estimators import Estimator, fit_estimator
from trainables.people.methods.own_sources import Source
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.rows import Rows, Support, TrainingSet
from trainables.tables.categories import NO_VALUE

Features = list[tuple[str, list[str] | None]]  # see Layout.features


@dataclass(frozen=True)
class OwnModels(Fitted):
    estimators: list[Estimator]
    features: Features | None  # if they take a DataFrame
    fitted_on: Arrays  # which, unlike the models, can be stored without a pickle

    def score(self, rows: Rows) -> np.ndarray:
        scores = [own.score(_as_given(rows.x, self.features)) for own in self.estimators]
        return np.stack(scores).astype(np.float32)

    def adapt(self, rows: Rows, support: Support) -> np.ndarray | None:
        if not self.estimators[0].adapts:
            return None
        x, known, features = rows.x, support.rows.x, self.features
        scores = [
            own.adapt(_as_given(x, features), _as_given(known, features), support.label)
            for own in self.estimators
        ]
        return np.stack(scores).astype(np.float32)

    @property
    def takes_any_support(self) -> bool:
        return not self.estimators[0].adapts

    def save(self) -> Arrays:
        return self.fitted_on


class OwnMethod(Method):
    holds_rows = True

    def __init__(self, name: str) -> None:
        self._source = Source(name)
        self.seeded = bool(self._source.seed_arguments)
        self.version = Version(self._source.digest, f"the code of {name} was edited")
        if self._source.raw_features:
            self.preprocessor = Preprocessor

    def libraries(self) -> list[str]:
        return self._source.libraries()

    def space(self) -> MethodSpace:
        """Return its own `space`. A space file or --set may give any other argument."""
        source = self._source
        optional = [
            name for name, spelt in source.arguments.items() if spelt not in source.seed_arguments
        ]
        return MethodSpace(source.space, optional=sorted(optional), open=source.takes_any)

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[OwnModels]:
        arrays = {
            "x": training.rows.x,
            "y": training.label.astype(int) if training.label.dtype == bool else training.label,
            "target": training.target,
            "user": training.rows.user,
            "item": training.rows.item,
            "order": training.rows.order,
            "members": _as_bytes([(member.config, member.seed) for member in members]),
        }
        if self._source.raw_features == "frame":
            arrays["features"] = _as_bytes(list(training.layout.features()))
        yield self.load(arrays, training.kind)

    def load(self, arrays: Arrays, kind: LabelKind) -> OwnModels:
        """Fitting again from the same rows and seeds gives the same models."""
        features = json.loads(arrays["features"].tobytes()) if "features" in arrays else None
        estimators = []
        for config, seed in json.loads(arrays["members"].tobytes()):
            torch.manual_seed(seed)
            np.random.seed(seed)  # noqa: NPY002  (for code that draws from the global state)
            build, x = self._source.builder(config, seed), _as_given(arrays["x"], features)
            estimators.append(fit_estimator(build, x, arrays, kind))
        return OwnModels(estimators, features, arrays)


def _as_bytes(content: object) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def _as_given(x: np.ndarray, features: Features | None) -> Any:
    """Return a copy, which the method may change."""
    if features is None:
        return x.copy()
    columns: dict[str, Any] = {}
    for (name, levels), values in zip(features, x.T.copy(), strict=True):
        if levels is None:
            columns[name] = values
        else:
            named = pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
            named = named.set_categories(list(dict.fromkeys([NO_VALUE, *levels])))
            columns[name] = named.fillna(NO_VALUE)  # CatBoost takes no NaN in a category
    return pd.DataFrame(columns)
