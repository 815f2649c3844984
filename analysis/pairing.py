"""Which studies belong together, and which may be compared user by user."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from analysis.store import PeopleStudy, Study
from trainables.core.summary import PeopleSummary, Summary

PROTOCOL = ("support", "support_size", "threshold", "positive_label")


@dataclass
class Family[SummaryT: Summary]:
    """A family is a study, and those that differ from it by one `--set`."""

    base: Study[SummaryT]
    variants: list[tuple[str, Study[SummaryT]]] = field(default_factory=list)  # by what is set

    def changing(self, name: str) -> list[Study[SummaryT]]:
        return [study for changed, study in self.variants if changed == name]


PeopleFamily = Family[PeopleSummary]


def families(studies: Sequence[Study[Any]]) -> list[Family[Any]]:
    so_far: list[Family[Any]] = []
    for study in sorted(studies, key=lambda study: len(study.summary.changes)):
        candidates = [family for family in so_far if _one_change(family.base, study)]
        if candidates:
            family = max(candidates, key=lambda f: len(_shared_methods(f.base, study)))
            family.variants.append((_one_change(family.base, study), study))
        else:
            so_far.append(Family(study))
    return sorted(so_far, key=lambda family: studies.index(family.base))


def _shared_methods(first: Study[Any], second: Study[Any]) -> set[str]:
    return set(first.summary.modelled) & set(second.summary.modelled)


def _one_change(base: Study[Any], other: Study[Any]) -> str:
    """Name the one `--set` that turns `base` into `other`, or return nothing."""
    old, new = base.summary, other.summary
    if not isinstance(new, PeopleSummary) or not _shared_methods(base, other):
        return ""
    if any(getattr(old, k) != getattr(new, k) for k in ("dataset", "labels", "space", "seed")):
        return ""
    changed = [n for n in old.changes | new.changes if old.changes.get(n) != new.changes.get(n)]
    return changed[0] if len(changed) == 1 and changed[0] in new.changes else ""


def obstacle(first: PeopleStudy, second: PeopleStudy) -> str:
    """Say why two studies' per-user scores cannot be paired, or return nothing if they can."""
    if first.summary.labels != second.summary.labels:
        return "the data differ"
    if first.summary.label_kind != second.summary.label_kind:
        return "the kinds of label differ"
    if first.summary.metric != second.summary.metric:
        return "the metrics differ"
    if not first.tables["users"]["fold"].equals(second.tables["users"]["fold"]):
        return "the folds differ"
    for name in PROTOCOL:
        if getattr(first.summary.settings, name) != getattr(second.summary.settings, name):
            return f"the protocols differ in {name}"
    return ""


def difference(first: PeopleStudy, method: str, second: PeopleStudy, other: str) -> pd.Series:
    if reason := obstacle(first, second):
        raise ValueError(f"these studies cannot be paired: {reason}")
    return first.tables["users"][method].astype(float) - second.tables["users"][other].astype(float)
