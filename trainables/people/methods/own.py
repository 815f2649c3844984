"""A researcher's own method, named as module:Class. docs/own-method.md has the contract."""

import hashlib
import importlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import torch
from scipy.special import logit

from search_spaces.loader import MethodSpace
from trainables.core.arrays import Arrays
from trainables.core.identity import Version
from trainables.core.names import check_names
from trainables.errors import StudyError
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.preprocessing import Preprocessor
from trainables.people.rows import Rows, Support, TrainingSet

SCORERS = ("decision_function", "predict_proba", "predict")
SEED_NAMES = {"seed", "random_state"}
OPTIONAL = ("target", "user", "item", "order")  # what `fit` gets if it has an argument of that name


@dataclass(frozen=True)
class OwnModels(Fitted):
    models: list[Any]
    fitted_on: Arrays  # which, unlike the models, can be stored without a pickle

    def score(self, rows: Rows) -> np.ndarray:
        return _stacked([_scores(model, rows.x.copy()) for model in self.models], len(rows))

    def adapt(self, rows: Rows, support: Support) -> np.ndarray | None:
        if not (hasattr(self.models[0], "predict_adapted") and len(support.rows)):
            return None
        scores = [
            model.predict_adapted(rows.x.copy(), support.rows.x.copy(), _as_numbers(support.label))
            for model in self.models
        ]
        return _stacked(scores, len(rows))

    def save(self) -> Arrays:
        return self.fitted_on


class OwnMethod(Method):
    holds_rows = True

    def __init__(self, name: str) -> None:
        module, _, attribute = name.partition(":")
        try:
            self._class = getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError, SyntaxError, ValueError) as error:
            raise StudyError(f"cannot load the method {name}: {error}") from None
        if not (hasattr(self._class, "fit") and any(hasattr(self._class, s) for s in SCORERS)):
            raise StudyError(f"{name} needs a method fit, and one of {', '.join(SCORERS)}")
        self._arguments = {n.lower(): n for n in inspect.signature(self._class).parameters}
        self.seeded = bool(SEED_NAMES & self._arguments.keys())
        self.version = Version(_code_digest(self._class), f"the code of {name} was edited")
        if getattr(self._class, "raw_features", False) is True:
            self.preprocessor = Preprocessor

    def space(self) -> MethodSpace:
        """Return the class's own `space`. A space file or --set may give any other argument."""
        declared = {
            name.lower(): entry for name, entry in getattr(self._class, "space", {}).items()
        }
        check_names(declared, self._arguments, f"argument of {self._class.__name__}")
        return MethodSpace(declared, optional=sorted(self._arguments.keys() - SEED_NAMES))

    def __getstate__(self) -> bytes:
        """A module that is not installed travels to the workers whole."""
        module = sys.modules[self._class.__module__]
        if not getattr(module, "__file__", "").startswith(sysconfig.get_path("purelib")):
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[OwnModels]:
        described = json.dumps([(member.config, member.seed) for member in members])
        arrays = {
            "x": training.rows.x,
            "y": _as_numbers(training.label),
            "target": training.target,
            "user": training.rows.user,
            "item": training.rows.item,
            "order": training.rows.order,
            "members": np.frombuffer(described.encode(), np.uint8),
        }
        yield self.load(arrays, training.kind)

    def load(self, arrays: Arrays, kind: LabelKind) -> OwnModels:
        """Fitting again from the same rows and seeds gives the same models."""
        models = []
        for config, seed in json.loads(arrays["members"].tobytes()):
            given = config | dict.fromkeys(SEED_NAMES & self._arguments.keys(), seed)
            torch.manual_seed(seed)
            np.random.seed(seed)  # noqa: NPY002  (for code that draws from the global state)
            model = self._class(**{self._arguments[name]: value for name, value in given.items()})
            takes = inspect.signature(model.fit).parameters
            more = {
                name: arrays[name].copy() for name in OPTIONAL if name in takes and name in arrays
            }
            model.fit(arrays["x"].copy(), arrays["y"].copy(), **more)
            models.append(model)
        return OwnModels(models, arrays)


def _code_digest(own: type) -> str:
    module = sys.modules[own.__module__]
    try:
        source = inspect.getsource(own if module.__name__ == "__main__" else module).encode()
    except (OSError, TypeError):  # typed into a notebook
        source = cloudpickle.dumps(
            [f.__code__ for f in vars(own).values() if inspect.isfunction(f)]
        )
    return hashlib.sha256(source).hexdigest()[:16]


def _as_numbers(label: np.ndarray) -> np.ndarray:
    return label.astype(int if label.dtype == bool else float)


def _scores(model: Any, x: np.ndarray) -> np.ndarray:
    scorer = next(name for name in SCORERS if hasattr(model, name))
    scores = np.asarray(getattr(model, scorer)(x))
    if scorer == "predict_proba":
        return np.asarray(logit(scores[:, -1].clip(1e-4, 1 - 1e-4)))
    return scores


def _stacked(scores: Sequence[Any], rows: int) -> np.ndarray:
    return np.stack([np.asarray(own).reshape(rows) for own in scores]).astype(np.float32)
