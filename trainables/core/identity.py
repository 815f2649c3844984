"""What makes two runs one study: the data, the resolved settings, and each method's version."""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from trainables.core.settings import BaseSettings
from trainables.core.space import Parameter, Space

PROTOCOL = "protocol"  # among the versions: the code that all of a task's methods share
FIRST_VERSION = 1  # of whatever a stored study gives no version for


@dataclass(frozen=True)
class Version:
    """Raise a version's number whenever its code would give a stored trial another result."""

    number: int | str = FIRST_VERSION  # for a user's own method, a digest of its code
    change: str = ""  # what the user is told when a study of an earlier version cannot go on
    same_as: Collection[int] = ()  # earlier numbers that give this study the same results


@dataclass(frozen=True)
class Identity:
    dataset: str
    seed: int
    data: Mapping[str, Any]  # digests, under the names that a message calls them
    settings: BaseSettings
    space: Space
    versions: Mapping[str, Version]  # PROTOCOL's, and then each method's

    def stored(self) -> dict[str, Any]:
        """Return it as study.json holds it."""
        methods = {
            method: {name: _stored(parameter) for name, parameter in parameters.items()}
            for method, parameters in self.space.methods.items()
        }
        identity = {
            "dataset": self.dataset,
            "seed": self.seed,
            "method": methods,
            **self.data,
            "setting": self.settings.that_shape_results(),
            "version": {name: version.number for name, version in self.versions.items()},
        }
        return dict(_as_json(identity))

    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.stored(), sort_keys=True).encode()).hexdigest()

    def changes_of_code(self, stored: Mapping[str, Any]) -> list[str]:
        """Say what has changed in the code that trained the `stored` study."""
        changes = []
        for name, version in self.versions.items():
            if name != PROTOCOL and name not in stored["method"]:
                continue  # which `differences` names
            number = stored.get("version", {}).get(name, FIRST_VERSION)
            if number == version.number or number in version.same_as:
                continue
            if isinstance(version.number, int) and number > version.number:
                changes.append("a later release trained it")
            else:
                changes.append(version.change or f"{name} is trained in another way")
            if name == PROTOCOL:
                break  # which covers every method
        return list(dict.fromkeys(changes))

    def differences(self, stored: Mapping[str, Any]) -> list[str]:
        """Name each difference from the `stored` study in data, space or settings.

        A setting that the study predates counts as having had its default, so a new setting's
        default must be what happened before it existed.
        """
        now = self.stored()
        defaults = _as_json(type(self.settings)().that_shape_results())
        before = {**stored, "setting": defaults | stored["setting"], "version": now["version"]}
        return list(_differences(before, now))


def _stored(parameter: Parameter) -> dict[str, Any]:
    """Give a parameter's fields the names that they have in a space file."""
    fields = asdict(parameter)
    fields["along"] = fields.pop("checkpoints")
    if not parameter.portfolio:
        del fields["portfolio"]  # which format 1 did not have
    return fields


def _as_json(content: object) -> Any:
    return json.loads(json.dumps(content))


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], at: str = "") -> Iterator[str]:
    for key in {**old, **new}:
        was, now, name = old.get(key), new.get(key), f"{at} {key}".strip()
        if isinstance(was, dict) and isinstance(now, dict):
            yield from _differences(was, now, name)
        elif isinstance(was, dict) or isinstance(now, dict):
            yield f"{name} was {'added' if was is None else 'removed'}"
        elif was != now:
            yield f"{name} was {was}, and is now {now}"
