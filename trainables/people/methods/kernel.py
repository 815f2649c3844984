"""Methods whose score is a sum of RBF kernels around some centres."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays
from trainables.labels.kinds import LabelKind
from trainables.people.distances import distances
from trainables.people.method import Fitted, Method
from trainables.people.rows import Rows


@dataclass(frozen=True)
class KernelSums(Fitted):
    centres: Tensor  # (centres, features), which the members share
    coefficients: Tensor  # (members, *kind.shape, centres)
    gamma: Tensor  # (members,)
    bias: Tensor  # (members, *kind.shape)

    def score(self, rows: Rows) -> np.ndarray:
        squared = distances(torch.from_numpy(rows.x).to(self.centres.device), self.centres)
        members = zip(self.gamma, self.coefficients, self.bias, strict=True)
        scores = [
            own @ (squared * -gamma).exp_().T + bias[..., None] for gamma, own, bias in members
        ]
        return torch.stack(scores).cpu().numpy()

    def save(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in vars(self).items()}


class KernelMethod(Method):
    seeded = False

    def load(self, arrays: Arrays, kind: LabelKind) -> KernelSums:
        return KernelSums(**{name: torch.from_numpy(array) for name, array in arrays.items()})
