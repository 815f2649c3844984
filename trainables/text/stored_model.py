"""How a text model lies on disk: each weight once, and an encoder's in half precision.

An encoder's pretrained weights are shared by all its voters, with the whole vocabulary. A voter
stores what it trained, and of the embeddings only the rows that it trained.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, model_validator

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.model_files import Description, read_arrays, write_model
from trainables.core.signature import Signature
from trainables.encoders.checkpoint import VOCABULARY, Checkpoint
from trainables.encoders.embedding import Wanted
from trainables.labels.kinds import Classes, ClassName, LabelKind, stored_kind
from trainables.text.calibration import Calibration
from trainables.text.regressor import Architecture

TOKENIZER, TRAINED_ROWS = "tokenizer", "trained_rows"  # among an encoder's arrays


class Voter(BaseModel):
    """A voter is a head, or else a network on one encoder."""

    share: float
    calibration: Calibration = Calibration()
    head: dict[str, Any] | None = None  # its hyperparameters
    encoder: int = 0
    architecture: Architecture | None = None


class StoredEncoder(BaseModel):
    config: dict[str, Any]
    wanted: Wanted  # what its voters need of its frozen layers


class TextDescription(Description):
    text: str  # the input's column
    encoders: dict[int, StoredEncoder]
    voters: list[Voter]
    threshold: float | None = None  # of a binary label
    classes: Sequence[ClassName] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """It had one encoder, and a count of networks with equal votes."""
        if "members" not in fields:
            return fields
        architecture, count = fields["architecture"], fields["members"]
        wanted = Wanted(pooled=(), kept=architecture["frozen"])
        encoder = StoredEncoder(config=architecture["config"], wanted=wanted)
        voter = Voter(share=1 / count, architecture=architecture)
        return {**fields, "encoders": {0: encoder}, "voters": [voter] * count}

    @property
    def kind(self) -> LabelKind:
        return stored_kind(self.threshold, self.classes)

    def signature(self) -> Signature:
        outputs = self.kind.column_types() if isinstance(self.kind, Classes) else {}
        return Signature([self.text], outputs=outputs)


def encoder_arrays(
    checkpoint: Checkpoint, vocabulary: np.ndarray, networks: Sequence[Arrays], whole: bool
) -> Arrays:
    """Leave out what every one of its `networks` trained, unless a head needs it `whole`."""
    arrays = {
        name: array.astype(np.float16) if array.dtype.kind == "f" else array
        for name, array in checkpoint.weights.items()
        if whole or name == VOCABULARY or not all(name in own for own in networks)
    }
    if any(VOCABULARY in own for own in networks):
        arrays[TRAINED_ROWS] = vocabulary
    return arrays | {TOKENIZER: np.frombuffer(checkpoint.tokenizer.to_str().encode(), np.uint8)}


def export(
    folder: Path,
    description: TextDescription,
    encoders: Mapping[int, Arrays],
    voters: Sequence[Arrays],
) -> None:
    arrays: Arrays = {}
    for k, own in encoders.items():
        arrays |= with_prefix(f"encoder/{k}", own)
    for k, own in enumerate(voters):
        arrays |= with_prefix(f"member/{k}", own)
    write_model(folder, description, arrays)


def load(folder: Path, description: TextDescription) -> tuple[dict[int, Arrays], list[Arrays]]:
    """Return the arrays that `export` was given."""
    arrays = read_arrays(folder)
    voters = [under_prefix(f"member/{k}", arrays) for k in range(len(description.voters))]
    if TOKENIZER in arrays:  # format 1
        extras = {name: arrays[name] for name in (TOKENIZER, TRAINED_ROWS)}
        return {0: under_prefix("shared", arrays) | extras}, voters
    return {k: under_prefix(f"encoder/{k}", arrays) for k in description.encoders}, voters
