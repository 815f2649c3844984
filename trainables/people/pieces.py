"""The work that the searches of a per-user study share."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from trainables.core.pieces import Piece
from trainables.core.trials import Search
from trainables.people.protocol import Protocol

Configs = Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class InnerFit(Piece):
    """It trains configurations on one inner split, and scores every user that the split holds out.

    Its name has the split and the configurations, and not the search. So two searches share it
    only where both ask for the very same fit, and neither learns anything of the other's labels.
    """

    search: Search
    inner: int
    configs: Configs

    @classmethod
    def of(
        cls, protocol: Protocol, search: Search, inner: int, configs: Configs, seeds: int
    ) -> Self:
        content = [search.method, protocol.inner_split(search.fold, inner).key, configs]
        name = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
        return cls(name, len(configs) * seeds, False, search, inner, configs)


@dataclass(frozen=True)
class FoldsTerms(Piece):
    """It learns the personal terms of a fold's training users, for every method."""

    fold: str

    @classmethod
    def of(cls, fold: str) -> Self:
        return cls(f"terms-{fold}", 0, True, fold)
