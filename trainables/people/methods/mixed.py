"""`personal-gp` and `linear`: mixed models, which learn from a support what a user cares about.

Their kernels are learnt once for each split. A trial's hyperparameters then scale what was learnt,
so all of them at 1, with no `tastes`, is the marginal likelihood's own answer.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.labels.kinds import LabelKind
from trainables.people.method import Fitted, Member, Method
from trainables.people.mixed.kernels import Kernel, Noise
from trainables.people.mixed.likelihood import learn_structure, learn_tastes
from trainables.people.mixed.observations import Observations
from trainables.people.mixed.shared import SharedFunction, fit_shared, whitener
from trainables.people.preprocessing.grouped import GroupedInputs
from trainables.people.rows import Rows, Support, TrainingSet


@dataclass(frozen=True)
class MixedModel:
    shared: SharedFunction
    personal: Kernel  # of the shared scores, followed by the row
    noise: float

    def adapted(self, x: Tensor, told: Tensor) -> Tensor:
        """Score `x`, whose first rows are the support, with the labels `told`."""
        shots, scores = len(told), self.shared(x)
        rows = torch.cat([scores, x], 1)
        covariance = self.personal(rows, rows[:shots])
        among_support = covariance[:shots] + self.noise * torch.eye(shots)
        errors = torch.linalg.solve(among_support, told - scores[:shots])
        return scores[shots:] + covariance[shots:] @ errors


@dataclass(frozen=True)
class MixedModels(Fitted):
    members: list[MixedModel]
    kind: LabelKind
    from_label: tuple[float, np.ndarray]  # see Observations

    def score(self, rows: Rows) -> np.ndarray:
        x = torch.tensor(rows.x, dtype=torch.float32)
        return self._stacked([member.shared(x) for member in self.members])

    def adapt(self, rows: Rows, support: Support) -> np.ndarray:
        x = torch.tensor(np.vstack([support.rows.x, rows.x]), dtype=torch.float32)
        slope, offsets = self.from_label
        told = x.new_tensor(slope * np.atleast_2d(self.kind.encode(support.label)).T + offsets)
        return self._stacked([member.adapted(x, told) for member in self.members])

    def support_used(self, known: np.ndarray) -> np.ndarray:
        """A support that grows is left to the blend, whose personal terms follow it row by row."""
        return np.zeros_like(known)

    def _stacked(self, scores: list[Tensor]) -> np.ndarray:
        return torch.stack(scores).mT.reshape(len(scores), *self.kind.shape, -1).numpy()

    def save(self) -> Arrays:
        arrays = {"slope": np.array(self.from_label[0]), "offsets": self.from_label[1]}
        for k, member in enumerate(self.members):
            arrays |= with_prefix(f"{k}/shared", member.shared.save())
            arrays |= with_prefix(f"{k}/personal", member.personal.save())
            arrays[f"{k}/noise"] = np.array(member.noise)
        return arrays


class Mixed(Method):
    preprocessor = GroupedInputs
    seeded = False

    def __init__(self, curved: bool) -> None:
        self._curved = curved

    def fit(
        self, training: TrainingSet, members: Sequence[Member], seed: int, device: str
    ) -> Iterator[MixedModels]:
        """The matrices are too small for a GPU to help."""
        models = [self._fit_one(training, member.config) for member in members]
        yield MixedModels(models, training.kind, training.once(Observations.of).from_label)

    def _fit_one(self, training: TrainingSet, config: Mapping[str, Any]) -> MixedModel:
        structure = training.once(learn_structure, self._curved)
        kernel = structure.shared.kernel(config["relevance"])
        kernel = replace(
            kernel,
            nearness=kernel.nearness * config.get("sharpness", 1) ** 0.5,
            same_code=kernel.same_code * config["item_effects"],
        )
        whiten = training.once(_whitener, self._curved)
        shared = fit_shared(structure.data, kernel, whiten, config["shrinkage"], training.seed)
        personal, noise = training.once(_personal_kernel, self._curved, config["tastes"])
        return MixedModel(shared, personal, noise.in_a_support() * config["caution"])

    def load(self, arrays: Arrays, kind: LabelKind) -> MixedModels:
        members = [
            MixedModel(
                SharedFunction.load(under_prefix("shared", own)),
                Kernel.load(under_prefix("personal", own)),
                own["noise"].item(),
            )
            for own in takewhile(bool, (under_prefix(str(k), arrays) for k in count()))
        ]
        return MixedModels(members, kind, (arrays["slope"].item(), arrays["offsets"]))


def _whitener(training: TrainingSet, curved: bool) -> sparse.csr_array:
    structure = training.once(learn_structure, curved)
    return whitener(structure.data, structure.personal.kernel(), structure.noise.noise())


def _personal_kernel(training: TrainingSet, curved: bool, tastes: int) -> tuple[Kernel, Noise]:
    structure = training.once(learn_structure, curved)
    data = structure.data
    if not tastes:
        not_following = torch.zeros(data.y.shape[1])
        return structure.personal.kernel().with_leading(not_following), structure.noise.noise()
    whiten = training.once(_whitener, curved)
    shared = fit_shared(data, structure.shared.kernel(), whiten, 1.0, training.seed)
    return learn_tastes(structure, shared(data.x), tastes, training.seed)
