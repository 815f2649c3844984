"""Read YAML as people write it."""

import re
from pathlib import Path
from typing import Any

import yaml

from trainables.errors import StudyError


class _Loader(yaml.SafeLoader):
    """YAML 1.1 reads 1e-5 as text, and lets a repeated key win silently."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self._of_own_methods: list[yaml.Node] = []

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [plain(key.value) for key, _ in node.value]
        if repeated := [key for key in keys if key != "<<" and keys.count(key) > 1]:
            raise yaml.YAMLError(f"{repeated[0]} is given twice")
        # The arguments of a user's own method keep their letter case, for its **kwargs.
        self._of_own_methods += [value for key, value in node.value if ":" in key.value]
        name = str if node in self._of_own_methods else plain
        return {name(key): value for key, value in super().construct_mapping(node, deep).items()}


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d+\.?\d*[eE][-+]?\d+$"), list("-+0123456789")
)


def plain(name: object) -> str:
    """Names ignore letter case, except a user's `module:Class`."""
    return str(name) if ":" in str(name) else str(name).strip().lower()


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), _Loader)
    except (OSError, yaml.YAMLError) as error:
        raise StudyError(f"cannot read {path}: {' '.join(str(error).split())}") from None


def read_value(value: object) -> object:
    """Read a value from the command line, where everything is text."""
    try:
        return yaml.load(value, _Loader) if isinstance(value, str) else value
    except yaml.YAMLError:
        return value
