"""How a per-user model lies on disk: each method's preprocessor and committee, and their blend."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.model_files import Description, read_arrays, write_model
from trainables.labels.kinds import stored_kind
from trainables.people.blending.ensemble import Blend
from trainables.people.committee import Committee
from trainables.people.data.corpus import Block, Columns
from trainables.people.methods import find_method
from trainables.people.preprocessing import Preprocessor, RankScaler
from trainables.people.refit import Refit
from trainables.tables.labels import Scale

PERSONAL = "personal/scaler"


class InputSchema(BaseModel):
    """A model reads new rows as its study read the training rows."""

    blocks: list[Block]
    encoder: str
    encoder_layer: int | None
    columns: Columns
    threshold: float | None
    scale: Scale | None = None  # format 1 did not record it
    seed: int | None = None  # orders tied rows; format 1 kept the file's order


class PeopleDescription(InputSchema, Description):
    methods: list[str]
    blend: Blend


@dataclass(frozen=True)
class StoredModel:
    methods: list[tuple[Preprocessor, Committee]]
    personal_scaler: RankScaler


def export(
    folder: Path,
    schema: InputSchema,
    blend: Blend,
    refits: Mapping[str, Refit],
    *,
    dataset: str,
    synthetic: bool,
    holds_rows: bool,
) -> None:
    """`refits` has each method's refit on everyone."""
    description = PeopleDescription(
        task="sentiment",
        dataset=dataset,
        synthetic=synthetic,
        holds_rows=holds_rows,
        methods=list(refits),
        blend=blend,
        **dict(schema),
    )
    arrays: Arrays = {}
    for method, refit in refits.items():
        arrays |= with_prefix(method, refit.committee)
        arrays |= with_prefix(f"{method}/scaler", refit.preprocessor)
        arrays |= with_prefix(PERSONAL, refit.personal_scaler)  # every method's is the same
    write_model(folder, description, arrays)


def load(folder: Path, description: PeopleDescription) -> StoredModel:
    arrays, kind, methods = read_arrays(folder), stored_kind(description.threshold), []
    for name in description.methods:
        method, own = find_method(name), under_prefix(name, arrays)
        preprocessor = method.preprocessor.load(under_prefix("scaler", own))
        methods.append((preprocessor, Committee.load(method, own, kind)))
    # Format 1 has no separate one, since there every method's scaler was the same.
    personal = under_prefix(PERSONAL, arrays)
    personal = personal or under_prefix(f"{description.methods[0]}/scaler", arrays)
    return StoredModel(methods, RankScaler.load(personal))
