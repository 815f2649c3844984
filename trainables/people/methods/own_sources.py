"""What a user's module:name refers to: a class, an estimator to copy, or a function giving one."""

import hashlib
import importlib
import inspect
import re
import sys
import sysconfig
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from typing import Any

import cloudpickle
import torch
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from trainables.core.names import check_names
from trainables.errors import StudyError
from trainables.people.methods.own_estimators import SCORERS

SEED = re.compile(r"(.*__)?(seed|random_state)")
THREADS = object()  # stands for the worker's own
# Unless told otherwise, these libraries would take every core, chatter, and leave files about.
MANNERS: dict[str, dict[str, Any]] = {
    "lightgbm": {"n_jobs": THREADS, "verbose": -1},
    "xgboost": {"n_jobs": THREADS},
    "catboost": {"thread_count": THREADS, "verbose": False, "allow_writing_files": False},
}
SAME_AS_VERBOSE = {"silent", "logging_level", "verbosity"}


class Source:
    def __init__(self, name: str) -> None:
        self._module, _, attribute = name.partition(":")
        try:
            self._maker = getattr(importlib.import_module(self._module), attribute)
        except (ImportError, AttributeError, SyntaxError, ValueError) as error:
            raise StudyError(f"cannot load the method {name}: {error}") from None
        if self._maker is Pipeline:
            raise StudyError(f"{name} needs its steps: build it in a module, and name it there")
        self._is_estimator = not (inspect.isclass(self._maker) or inspect.isfunction(self._maker))
        try:
            example = self._example()
        except Exception as error:
            raise StudyError(f"cannot build the method {name}: {error!r}") from None
        self._refuse_no_estimator(name, example)

        parameters = {} if self._is_estimator else inspect.signature(self._maker).parameters
        named = [
            n for n, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        ]
        passes_on = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
        self.takes_any = passes_on or (self._is_estimator and bool(_manners(type(example))))
        inner = _parameters(example)
        if self._is_estimator or (passes_on and inspect.isclass(self._maker)):
            named += inner
        declared = getattr(self._maker, "space", {})
        if not self.takes_any:
            check_names(map(str.lower, declared), [n.lower() for n in named], f"argument of {name}")
        self.arguments = {argument.lower(): argument for argument in (*declared, *named)}
        self.space = {argument.lower(): entry for argument, entry in declared.items()}
        self.seed_arguments = [n for n in self.arguments.values() if SEED.fullmatch(n.lower())]

        picks_columns = any(isinstance(part, ColumnTransformer) for part in inner.values())
        self.raw_features = getattr(self._maker, "raw_features", picks_columns and "frame")
        self.digest = self._digest()

    def builder(self, config: Mapping[str, Any], seed: int) -> Callable[[], Any]:
        """Return what makes a fresh, unfitted model of one configuration."""
        given = {self.arguments.get(name, name): value for name, value in config.items()}
        if "random_seed" not in given:  # CatBoost's other name for it, of which it takes only one
            given |= dict.fromkeys(self.seed_arguments, seed % 2**31)  # some take an int32

        def build() -> Any:
            if self._is_estimator:
                return _with_manners(clone(self._maker).set_params(**given))
            return _with_manners(self._maker(**given))

        return build

    def libraries(self) -> list[str]:
        """Name the installed packages that it, or its module, draws on."""
        things = [self._maker, *_parameters(self._example()).values()]
        if not _is_installed(self._module):
            things += vars(sys.modules[self._module]).values()
        modules = [
            t.__name__ if inspect.ismodule(t) else getattr(t, "__module__", "") for t in things
        ]
        owners = metadata.packages_distributions()
        tops = {str(name).partition(".")[0] for name in modules if _is_installed(str(name))}
        return sorted({owner for top in tops - {"trainables"} for owner in owners.get(top, ())})

    def __getstate__(self) -> bytes:
        """A module that is not installed travels to the workers whole."""
        for name in {self._module, getattr(self._maker, "__module__", self._module)}:
            if name in sys.modules and not _is_installed(name):
                cloudpickle.register_pickle_by_value(sys.modules[name])
        return bytes(cloudpickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(cloudpickle.loads(state))

    def _example(self) -> Any:
        """Return a model at its defaults, or None if it has none."""
        if self._is_estimator:
            return self._maker
        if inspect.isfunction(self._maker) or hasattr(self._maker, "get_params"):
            with suppress(TypeError, KeyError):  # it needs an argument
                return self._maker()
        return None

    def _refuse_no_estimator(self, name: str, example: Any) -> None:
        if example is None and inspect.isfunction(self._maker):
            return  # what it gives is known only once it has its arguments
        made = self._maker if inspect.isclass(self._maker) else example
        if not (hasattr(made, "fit") and any(hasattr(made, scorer) for scorer in SCORERS)):
            raise StudyError(f"{name} needs a method fit, and one of {', '.join(SCORERS)}")
        if self._is_estimator and not hasattr(made, "get_params"):
            raise StudyError(f"{name} is no scikit-learn estimator: name its class instead")

    def _digest(self) -> str:
        home = self._module if self._is_estimator else self._maker.__module__
        try:
            code = inspect.getsource(self._maker if home == "__main__" else sys.modules[home])
        except (OSError, TypeError):  # typed into a notebook
            parts = [self._maker, *vars(self._maker).values()]
            code = repr(cloudpickle.dumps([f.__code__ for f in parts if inspect.isfunction(f)]))
        if self._is_estimator:
            code += re.sub(
                r" at 0x[0-9a-f]+", "", repr([type(self._maker), _parameters(self._maker)])
            )
        return hashlib.sha256(code.encode()).hexdigest()[:16]


def _is_installed(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file.startswith((sysconfig.get_path("purelib"), sysconfig.get_path("platlib")))


def _parameters(model: Any) -> dict[str, Any]:
    """A pipeline's include those of its steps, as step__name."""
    return dict(model.get_params()) if hasattr(model, "get_params") else {}


def _manners(of: type) -> dict[str, Any]:
    libraries = [base.__module__.partition(".")[0] for base in of.__mro__]
    return next((MANNERS[library] for library in libraries if library in MANNERS), {})


def _with_manners(model: Any) -> Any:
    for part in (model, *_parameters(model).values()):
        manners = _manners(type(part))
        if not manners:
            continue
        already = {name for name, value in _parameters(part).items() if value is not None}
        if already & SAME_AS_VERBOSE:
            already.add("verbose")
        for name, value in manners.items():
            if name not in already:
                part.set_params(**{name: torch.get_num_threads() if value is THREADS else value})
    return model
