"""How a per-user model lies on disk: each method's pipeline, and their ensemble."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.model_files import Description, read_arrays, write_model
from trainables.core.signature import Signature
from trainables.labels.kinds import Classes, ClassName, Graded, LabelKind, stored_kind
from trainables.people.blending.blend import Blend
from trainables.people.blending.ensemble import Ensemble
from trainables.people.blending.terms import PersonalTerms
from trainables.people.data.corpus import Block, Columns
from trainables.people.data.inputs import required_columns
from trainables.people.method import Method
from trainables.people.methods import find_method
from trainables.people.pipeline import Pipeline, load_terms, load_voter
from trainables.people.preprocessing.scaler import RankScaler
from trainables.people.refit import Refit
from trainables.tables.labels import Scale
from trainables.tables.reading import key


class InputSchema(BaseModel):
    """A model reads new rows as its study read the training rows."""

    blocks: list[Block]
    encoder: str
    encoder_layer: int | None
    columns: Columns
    headers: dict[str, str] = {}  # how the table spelt those columns
    threshold: float | None  # of a binary label
    classes: Sequence[ClassName] = ()
    rolling: bool = False  # whether a row is predicted from its user's earlier labels
    support_size: int = 0  # of a rolling model: see Supports.first_gain
    scale: Scale | None = None  # format 1 did not record it
    seed: int | None = None  # orders tied rows; format 1 kept the file's order

    @property
    def kind(self) -> LabelKind:
        return stored_kind(self.threshold, self.classes)

    @property
    def words(self) -> Sequence[str]:
        return self.scale.words if self.scale else ()

    @property
    def day_first(self) -> bool | None:
        """Say whether the order column's dates had the day first, if that is known."""
        order = (key(self.columns.order or ""),)
        return next(
            (b.dates.day_first for b in self.blocks if b.dates and b.columns == order), None
        )


class PeopleDescription(InputSchema, Description):
    methods: list[str]
    blends: list[Blend] = []  # one for each method
    ensemble: Ensemble = Ensemble()
    blend: Blend | None = None  # format 1 has only this, of all its methods together

    def signature(self) -> Signature:
        label = self.columns.label if self.rolling else None
        roles = [name for name in (self.columns.user, self.columns.order, label) if name]
        optional = [*roles, *(block.columns[0] for block in self.blocks if block.optional)]
        outputs = {}
        if isinstance(self.kind, Graded):
            outputs = dict.fromkeys(("prediction", "low", "high"), "double")
        elif isinstance(self.kind, Classes):
            outputs = self.kind.column_types()
        return Signature(self._spelt(required_columns(self.blocks)), self._spelt(optional), outputs)

    def _spelt(self, names: Sequence[str]) -> list[str]:
        return [self.headers.get(key(name), name) for name in names]


def export(
    folder: Path,
    schema: InputSchema,
    ensemble: Ensemble,
    methods: Mapping[str, Method],
    refits: Mapping[str, Refit],
    *,
    dataset: str,
    synthetic: bool,
) -> None:
    """`refits` has each method's refit on everyone. A method with no share is left out."""
    shares = {name: share for name, share in zip(methods, ensemble.shares, strict=True) if share}
    description = PeopleDescription(
        task="sentiment",
        dataset=dataset,
        synthetic=synthetic,
        holds_rows=any(methods[name].holds_rows for name in shares),
        methods=list(shares),
        blends=[refits[name].blend for name in shares],
        ensemble=replace(ensemble, shares=list(shares.values())),
        **dict(schema),
    )
    arrays: Arrays = {}
    for name in shares:
        arrays |= with_prefix(name, refits[name].pipeline)
    libraries = [library for name in shares for library in methods[name].libraries()]
    write_model(folder, description, arrays, libraries)


def load(folder: Path, description: PeopleDescription) -> list[Pipeline]:
    arrays, kind, shots = read_arrays(folder), description.kind, description.support_size
    stored = {name: under_prefix(name, arrays) for name in description.methods}
    voters = [load_voter(find_method(name), own, kind) for name, own in stored.items()]
    if description.blend:
        scaler = RankScaler.load(under_prefix("scaler", stored[description.methods[0]]))
        return [Pipeline(voters, description.blend, PersonalTerms.of_format_1(scaler), kind, shots)]
    return [
        Pipeline([voter], blend, load_terms(own), kind, shots)
        for voter, blend, own in zip(voters, description.blends, stored.values(), strict=True)
    ]
