"""A researcher's own method, named as module:Class. docs/own-method.md has the contract."""

import hashlib
import importlib
import inspect
import json
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import cloudpickle
import numpy as np
import torch
from scipy.special import logit
from torch import Tensor

from search_spaces import check_names
from trainables.errors import StudyError
from trainables.sentiment.method import Member, Method, State, Support
from trainables.sentiment.pool import Pool

SCORERS = ("decision_function", "predict_proba", "predict")
SEED_NAMES = {"seed", "random_state"}


class Fitted(dict[str, Tensor]):
    """What the models were fitted on, which can be stored without a pickle, and the models."""

    models: list[Any]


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

    def space(self) -> dict[str, Any]:
        """Its own `space`. A space file or --set may give any other argument, marked by `...`."""
        declared = {
            name.lower(): entry for name, entry in getattr(self._class, "space", {}).items()
        }
        check_names(declared, self._arguments, f"argument of {self._class.__name__}")
        return dict.fromkeys(sorted(self._arguments.keys() - SEED_NAMES), ...) | declared

    def digest(self) -> str:
        """Of its code, so that trials from before and after an edit are never mixed."""
        module = sys.modules[self._class.__module__]
        try:
            source = inspect.getsource(
                self._class if module.__name__ == "__main__" else module
            ).encode()
        except (OSError, TypeError):  # typed into a notebook
            source = cloudpickle.dumps(
                [f.__code__ for f in vars(self._class).values() if inspect.isfunction(f)]
            )
        return hashlib.sha256(source).hexdigest()[:16]

    def __getstate__(self) -> bytes:
        """A module that is not installed travels to the workers whole."""
        module = sys.modules[self._class.__module__]
        if not getattr(module, "__file__", "").startswith(sysconfig.get_path("purelib")):
            cloudpickle.register_pickle_by_value(module)
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def fit(
        self, pool: Pool, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[tuple[int, State]]:
        real = slice(len(pool.x))
        arrays = {
            "x": pool.x,
            "y": pool.label[real],
            "target": pool.target[real],
            "user": pool.user[real],
        }
        described = json.dumps([(member.config, member.seed) for member in members])
        arrays["members"] = np.frombuffer(described.encode(), np.uint8)
        yield 0, self.restore({name: torch.tensor(array) for name, array in arrays.items()})

    def restore(self, state: State) -> State:
        """Fitting again from the same rows and seeds gives the same models."""
        fitted = Fitted(state)
        fitted.models = []
        for config, seed in json.loads(state["members"].numpy().tobytes()):
            given = config | dict.fromkeys(SEED_NAMES & self._arguments.keys(), seed)
            torch.manual_seed(seed)
            np.random.seed(seed)  # noqa: NPY002  (for code that draws from the global state)
            model = self._class(**{self._arguments[name]: value for name, value in given.items()})
            wanted = {"target", "user"} & inspect.signature(model.fit).parameters.keys()
            x, y = (state[name].numpy().copy() for name in ("x", "y"))
            model.fit(x, y, **{name: state[name].numpy().copy() for name in wanted})
            fitted.models.append(model)
        return fitted

    def score(self, state: State, x: Tensor) -> Tensor:
        def one(model: Any, rows: np.ndarray) -> Any:
            scorer = next(name for name in SCORERS if hasattr(model, name))
            found = np.asarray(getattr(model, scorer)(rows))
            return logit(found[:, -1].clip(1e-4, 1 - 1e-4)) if scorer == "predict_proba" else found

        return _each(state, x, one)

    def adapt(self, state: State, x: Tensor, support: Support) -> Tensor | None:
        if not (hasattr(self._class, "predict_adapted") and len(support.x)):
            return None
        shots = support.x.cpu().numpy(), support.label.cpu().numpy().astype(int)
        return _each(state, x, lambda model, rows: model.predict_adapted(rows, *shots))


def _each(state: State, x: Tensor, score: Callable[[Any, np.ndarray], Any]) -> Tensor:
    assert isinstance(state, Fitted)
    found = [
        np.asarray(score(model, x.cpu().numpy().copy())).reshape(len(x)) for model in state.models
    ]
    return torch.tensor(np.stack(found), dtype=torch.float32)
