"""Which studies belong together, and which may be compared user by user."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from analysis.store import Study

PROTOCOL = ("support", "support_size", "threshold")


@dataclass
class Family:
    """A study, and those that differ from it by one `--set`."""

    base: Study
    variants: list[tuple[str, Study]] = field(default_factory=list)  # with the name that is set

    def changing(self, name: str) -> list[Study]:
        return [study for changed, study in self.variants if changed == name]


def families(studies: Sequence[Study]) -> list[Family]:
    found: list[Family] = []
    for study in sorted(studies, key=lambda study: len(study.summary["set"])):
        candidates = [family for family in found if _one_change(family.base, study)]
        if candidates:
            family = max(
                candidates, key=lambda f: len(f.base.methods.keys() & study.methods.keys())
            )
            family.variants.append((_one_change(family.base, study), study))
        else:
            found.append(Family(study))
    return sorted(found, key=lambda family: studies.index(family.base))


def _one_change(base: Study, other: Study) -> str:
    same = all(base.summary[k] == other.summary[k] for k in ("dataset", "labels", "space", "seed"))
    before, after = base.summary["set"], other.summary["set"]
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    related = same and other.summary["task"] == "sentiment" and base.methods.keys() & other.methods
    return changed[0] if related and len(changed) == 1 and changed[0] in after else ""


def obstacle(first: Study, second: Study) -> str:
    """Why two studies' per-user scores cannot be paired, or nothing if they can."""
    if first.summary["labels"] != second.summary["labels"]:
        return "the data differ"
    if not first.tables["users"]["fold"].equals(second.tables["users"]["fold"]):
        return "the folds differ"
    for name in PROTOCOL:
        if first.summary["settings"][name] != second.summary["settings"][name]:
            return f"the protocols differ in {name}"
    return ""


def difference(first: Study, method: str, second: Study, other: str) -> pd.Series:
    if reason := obstacle(first, second):
        raise ValueError(f"these studies cannot be paired: {reason}")
    return first.tables["users"][method].astype(float) - second.tables["users"][other].astype(float)
