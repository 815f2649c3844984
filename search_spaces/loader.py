"""Read a search space, apply `--set`, and refuse anything misspelt or impossible.

Each task has a folder here. Its `limits.yaml` gives the values that make sense for the paper's
hyperparameters, `methods/` has a file for each other method, and the other files are spaces.
"""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from search_spaces.schema import Entry, Limits, MethodFile, SpaceFile
from search_spaces.yaml_files import plain, read_value, read_yaml
from trainables.core.names import check_names
from trainables.core.space import Parameter, Space
from trainables.errors import StudyError

FOLDER = Path(__file__).parent
BUILT_IN = "built-in"  # in --set built-in.NAME: every method but the user's own


@dataclass
class MethodSpace:
    """A method's entries, which each layer of a space may replace."""

    entries: dict[str, Any]
    limits: Mapping[str, Limits] = field(default_factory=dict)
    optional: Collection[str] = ()  # names that have no entry until the user gives one
    open: bool = False  # whether it takes any other name too, as **kwargs do

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.optional, *self.entries]))

    def spelt(self, name: str) -> str:
        """A name that it knows is in lower case. Any other is passed on as it was typed."""
        return next((known for known in self.names if plain(known) == plain(name)), name.strip())


def load_space(
    task: str,
    name: str,
    *,
    settings: Collection[str],
    methods: Collection[str] = (),
    overrides: Mapping[str, Any] | None = None,
    own: Mapping[str, MethodSpace] | None = None,
    presets: Mapping[str, Mapping[str, Any]] | None = None,
) -> Space:
    """Return the space `name` (built in, or a file) of `task`, cut to `methods`.

    settings   the names of the study-level settings
    overrides  what `--set` fixes
    own        the spaces that users' methods declare for themselves
    presets    the settings that a data set adds to some of the built-in spaces
    """
    own, overrides = own or {}, dict(overrides or {})
    layers = _layers(FOLDER / task, name)
    available = _starting_spaces(FOLDER / task, list(layers.values())) | dict(own)
    values: dict[str, Any] = {}
    defaults: list[str] = []
    try:
        for source, layer in layers.items():
            values |= layer.settings | dict((presets or {}).get(source, {}))
            defaults = list(map(plain, layer.default_methods)) or defaults
            _lay_over(available, layer)
        check_names(values, settings, "setting")
        check_names(defaults, available, "method")
        chosen = _choose(available, list(map(plain, methods)) or defaults, own)
        for key, value in overrides.items():
            if plain(key) in settings:
                values[plain(key)] = value
            else:
                _refuse_another_methods(key, chosen, available)
                _fix(chosen, key, value, settings, own)
        parameters = {method: _parameters(method, space) for method, space in chosen.items()}
    except StudyError as error:
        raise StudyError(f"space {name}: {error}") from None
    return Space(Path(name).stem, values, parameters, overrides)


def _layers(folder: Path, name: str) -> dict[str, SpaceFile]:
    """Return the space `name` after the built-in ones that it extends, by their names."""
    built_in = sorted(file.stem for file in folder.glob("*.yaml") if file.stem != "limits")
    if name.lower() in built_in:
        name = name.lower()
        path = folder / f"{name}.yaml"
    else:
        path = Path(name)
    if not path.is_file():
        raise StudyError(f"--space takes {', '.join(built_in)} or a YAML file; {name} is neither")
    layer = SpaceFile.parse(read_yaml(path), str(path))
    if layer.extends is None and name in built_in:
        return {name: layer}
    check_names([plain(layer.extends)], built_in, f"space for {path} to extend")
    return _layers(folder, plain(layer.extends)) | {name: layer}


def _starting_spaces(folder: Path, layers: list[SpaceFile]) -> dict[str, MethodSpace]:
    """The first layer names the paper's methods, and every other built-in one has a file."""
    limits = {
        name: Limits.parse(entry, name) for name, entry in read_yaml(folder / "limits.yaml").items()
    }
    spaces = {
        method: MethodSpace(dict(entries or {}), limits)
        for method, entries in layers[0].methods.items()
    }
    untuned = False
    for layer in layers:
        if layer.untuned is not None:
            untuned = layer.untuned
    for path in sorted(folder.glob("methods/*.yaml")):
        file = MethodFile.parse(read_yaml(path), str(path))
        entries = dict(file.hyperparameters)
        if untuned:
            entries = {name: _at_trial_0(entry) for name, entry in entries.items()}
        spaces[path.stem] = MethodSpace(entries, limits | file.limits)
    return spaces


def _at_trial_0(entry: Any) -> Any:
    is_searched = isinstance(entry, dict) and "along" not in entry
    return entry.get("published", entry) if is_searched else entry


def _lay_over(available: Mapping[str, MethodSpace], layer: SpaceFile) -> None:
    for method, entries in layer.methods.items():
        if ":" in method and method not in available:
            continue  # a user's method that this study does not run
        check_names([method], available, "method")
        space = available[method]
        given = {space.spelt(name): entry for name, entry in (entries or {}).items()}
        if not space.open:
            check_names(given, space.names, f"{method} hyperparameter")
        space.entries |= given


def _choose(
    available: Mapping[str, MethodSpace], asked: list[str], own: Collection[str]
) -> dict[str, MethodSpace]:
    check_names(asked, ["all", *available], "method")
    chosen: dict[str, MethodSpace] = {}
    for method in asked:
        if method == "all":
            chosen |= {name: space for name, space in available.items() if name not in own}
        else:
            chosen[method] = available[method]
    return chosen


def _refuse_another_methods(
    key: str, chosen: Mapping[str, MethodSpace], available: Mapping[str, MethodSpace]
) -> None:
    def owners(spaces: Mapping[str, MethodSpace]) -> list[str]:
        return [name for name, space in spaces.items() if space.spelt(key) in space.names]

    if owners(available) and not owners(chosen) and not any(own.open for own in chosen.values()):
        raise StudyError(
            f"{key} is no hyperparameter of {' or '.join(chosen)}. With --method, choose one that "
            f"has it: {', '.join(owners(available))}"
        )


def _fix(
    spaces: Mapping[str, MethodSpace],
    key: str,
    value: object,
    settings: Collection[str],
    own: Collection[str],
) -> None:
    """Fix a hyperparameter in every method that has it, or with METHOD.NAME, in that one."""
    scope, _, typed = key.rpartition(".")
    scope, name = plain(scope), plain(typed)
    if scope == BUILT_IN:
        spaces = {method: space for method, space in spaces.items() if method not in own}
    elif scope:
        check_names([scope], spaces, "method")
        spaces = {scope: spaces[scope]}
    known = list(dict.fromkeys(known for space in spaces.values() for known in space.names))
    if not scope:
        known += settings
    takers = [space for space in spaces.values() if space.spelt(typed) in space.names]
    # An open method gets what nothing else knows, unless that looks like a setting misspelt.
    if not takers and (scope or not difflib.get_close_matches(name, settings, cutoff=0.85)):
        takers = [space for space in spaces.values() if space.open]
    if not takers:
        check_names([name], known, "hyperparameter or setting")
    for space in takers:
        space.entries[space.spelt(typed)] = read_value(value)


def _parameters(method: str, space: MethodSpace) -> dict[str, Parameter]:
    parameters = {}
    for name in space.names:
        if name not in space.entries:
            continue
        where = f"{method}'s {name}"
        entry = Entry.parse(space.entries[name], where)
        try:
            parameters[name] = entry.parameter(space.limits.get(name))
        except StudyError as error:
            raise StudyError(f"{where}: {error}") from None
    return parameters
