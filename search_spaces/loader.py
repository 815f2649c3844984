"""Read a search space, apply `--set`, and refuse anything misspelt or impossible.

Each task has a folder here. Its `limits.yaml` names every hyperparameter with the values that
make sense for it, and the other files are spaces. docs/spaces.md describes the format.
"""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from trainables.errors import StudyError

Value = float | int | str | bool
Config = dict[str, Value]

FORMAT = 1
BUILT_IN = "built-in"  # in --set built-in.NAME: every method but the user's own
KINDS = ("value", "range", "choices", "along")


@dataclass(frozen=True)
class Parameter:
    """One hyperparameter: exactly one of `value`, `range`, `choices` and `along` is set."""

    value: Value | None = None
    range: tuple[float, float] | None = None
    choices: tuple[Value, ...] = ()
    along: tuple[int, ...] = ()  # points of the learning curve, of which each trial takes its best
    log: bool = False
    integer: bool = False
    published: Value | tuple[int, ...] | None = None  # trial 0's, even outside the range

    @property
    def searched(self) -> bool:
        return bool(self.range or self.choices)

    def offers(self, value: Any) -> bool:
        """Whether a search could have proposed `value`."""
        return self.range[0] <= value <= self.range[1] if self.range else value in self.choices


@dataclass(frozen=True)
class Space:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    methods: dict[str, dict[str, Parameter]] = field(default_factory=dict)
    default_methods: tuple[str, ...] = ()


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 1e-5 as text, and lets a repeated key win silently."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [_plain(key.value) for key, _ in node.value]
        if repeated := [key for key in keys if key != "<<" and keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice")
        return {_plain(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def _plain(name: object) -> str:
    """Names ignore letter case, except a user's `module:Class`."""
    return str(name) if ":" in str(name) else str(name).strip().lower()


def check_names(names: Iterable[str], known: Collection[str], what: str) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]}?" if close else f"Known: {', '.join(known)}."
            raise StudyError(f"unknown {what} {name!r}. {hint}")


def load_space(
    task: str,
    name: str,
    *,
    settings: Collection[str],
    methods: Collection[str] = (),
    overrides: Mapping[str, Any] | None = None,
    own: Mapping[str, Mapping[str, Any]] | None = None,
) -> Space:
    """The space `name` (built in, or a file) of `task`, cut to `methods`.

    `settings` names the task's study-level settings, `overrides` holds what `--set` fixes,
    and `own` has the spaces that users' methods declare for themselves.
    """
    folder = Path(__file__).parent / task
    limits = _read(folder / "limits.yaml")
    methods = [_plain(method) for method in methods]
    own = own or {}
    found = _layers(folder, name, own)
    try:
        check_names(found["settings"], settings, "setting")
        check_names(methods, ["all", *found["methods"]], "method")
        built_in = [method for method in found["methods"] if method not in own]
        chosen = [m for asked in methods for m in (built_in if asked == "all" else [asked])]
        specs = {m: dict(found["methods"][m]) for m in chosen or found["default_methods"]}
        for key, value in (overrides or {}).items():
            if _plain(key) in settings:
                found["settings"][_plain(key)] = value
            else:
                _fix(specs, key, value, settings, own)
        parsed = {
            method: {
                key: _parameter(f"{method}'s {key}", entry, {} if method in own else limits[key])
                for key, entry in spec.items()
                if entry is not ...
            }
            for method, spec in specs.items()
        }
    except StudyError as error:
        raise StudyError(f"space {name}: {error}") from None
    return Space(Path(name).stem, found["settings"], parsed, tuple(found["default_methods"]))


def _fix(
    specs: Mapping[str, dict[str, Any]],
    key: str,
    value: object,
    settings: Collection[str],
    own: Collection[str],
) -> None:
    """Fix a hyperparameter in every method that has it, or with METHOD.NAME, in that one."""
    scope, _, name = key.rpartition(".")
    scope, name = _plain(scope), _plain(name)
    if scope == BUILT_IN:
        specs = {method: spec for method, spec in specs.items() if method not in own}
    elif scope:
        check_names([scope], specs, "method")
        specs = {scope: specs[scope]}
    used = dict.fromkeys(parameter for spec in specs.values() for parameter in spec)
    check_names([name], [*used, *(() if scope else settings)], "hyperparameter or setting")
    for spec in specs.values():
        if name in spec:
            spec[name] = _scalar(value)


def _read(path: Path) -> dict[str, Any]:
    try:
        content = yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise StudyError(f"cannot read {path}: {' '.join(str(error).split())}") from None
    return _mapping(content, str(path))


def _mapping(content: object, what: str) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise StudyError(f"{what} must be a list of `name: value` lines")
    return content


def _layers(folder: Path, name: str, own: Mapping[str, Any]) -> dict[str, Any]:
    """A space laid over the one that it extends. `paper` is the root, and names everything."""
    built_in = sorted(file.stem for file in folder.glob("*.yaml") if file.stem != "limits")
    path = folder / f"{name.lower()}.yaml" if name.lower() in built_in else Path(name)
    if not path.is_file():
        raise StudyError(f"--space takes {', '.join(built_in)} or a YAML file; {name} is neither")
    layer = _read(path)
    if path == folder / "paper.yaml":
        return layer | {"methods": layer["methods"] | dict(own)}
    try:
        check_names(layer, ["format", "extends", "default_methods", "settings", "methods"], "key")
        if layer.get("format", FORMAT) != FORMAT:
            raise StudyError(f"format {layer['format']} needs a newer release")
        parent = _plain(layer.get("extends", "tuned"))
        check_names([parent], built_in, "space to extend")
        base = _layers(folder, parent, own)
        base["settings"] |= _mapping(layer.get("settings") or {}, "settings")
        methods = _mapping(layer.get("methods") or {}, "methods")
        defaults = layer.get("default_methods", base["default_methods"])
        base["default_methods"] = [
            _plain(method) for method in (defaults if isinstance(defaults, list) else [defaults])
        ]
        for method, spec in methods.items():
            if ":" in method and method not in own:
                continue  # a user's method that this study does not run
            check_names([method], base["methods"], "method")
            check_names(_mapping(spec, method), base["methods"][method], f"{method} hyperparameter")
            base["methods"][method] = base["methods"][method] | spec
        check_names(base["default_methods"], base["methods"], "method")
    except StudyError as error:
        raise StudyError(f"{path}: {error}") from None
    return base


def _scalar(value: object) -> object:
    """A value from the command line, where everything is text."""
    try:
        return yaml.load(value, _Loader) if isinstance(value, str) else value
    except yaml.YAMLError:
        return value


def _parameter(what: str, entry: object, limits: Mapping[str, Any]) -> Parameter:
    spec: dict[str, Any] = dict(entry) if isinstance(entry, dict) else {"value": entry}
    check_names(spec, [*KINDS, "log", "integer", "published"], f"key of {what}")
    kinds = [kind for kind in KINDS if kind in spec]
    if len(kinds) != 1:
        raise StudyError(f"{what} needs exactly one of {', '.join(KINDS)}")
    kind, published = kinds[0], spec.get("published")
    values = [spec[kind]] if kind == "value" else spec[kind]
    if not isinstance(values, list | tuple) or not values:
        raise StudyError(f"{what}: {kind} must be a list, such as [1, 2]")
    integer = bool(limits.get("integer", spec.get("integer", kind == "along")))
    numeric = kind in ("range", "along") or bool(limits and "choices" not in limits)
    first: list[Any] = published if kind == "along" and isinstance(published, list) else [published]
    for value in [*values, *([] if published is None else first)]:
        _check_value(what, value, limits, numeric, integer)

    if limits.get("curve") or kind == "along":
        if not limits.get("curve") or kind not in ("along", "value"):
            raise StudyError(f"{what}: `along` is for steps, which take it or a single value")
        own = tuple(sorted(set(first))) if published else None
        return Parameter(along=tuple(sorted(set(values))), published=own)
    if kind == "value":
        return Parameter(value=values[0], published=published)
    if kind == "choices":
        return Parameter(choices=tuple(values), published=published)
    if len(values) != 2 or values[0] >= values[1]:
        raise StudyError(f"{what}: a range is [low, high] with low below high, not {values}")
    if spec.get("log") and values[0] <= 0:
        raise StudyError(f"{what}: a log range must start above 0, not at {values[0]}")
    return Parameter(
        range=(values[0], values[1]),
        log=bool(spec.get("log")),
        integer=integer,
        published=published,
    )


def _check_value(
    what: str, value: Any, limits: Mapping[str, Any], numeric: bool, integer: bool
) -> None:
    if "choices" in limits:
        check_names([str(value)], limits["choices"], f"value of {what}")
    elif not numeric:
        if not isinstance(value, Value):
            raise StudyError(f"{what} must be a number, a word, true or false, not {value!r}")
    elif type(value) not in ((int,) if integer else (int, float)) or not math.isfinite(value):
        raise StudyError(f"{what} must be a {'whole ' * integer}number, not {value!r}")
    elif value < limits.get("least", -math.inf):
        raise StudyError(f"{what} must be at least {limits['least']}, not {value}")
    elif value <= limits.get("above", -math.inf):
        raise StudyError(f"{what} must be above {limits['above']}, not {value}")
    elif value > limits.get("most", math.inf):
        raise StudyError(f"{what} must be at most {limits['most']}, not {value}")
