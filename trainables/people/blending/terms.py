"""A user's personal terms: what carries the errors on their support to their other rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.people.mixed.kernels import Kernel
from trainables.people.mixed.likelihood import learn_structure
from trainables.people.preprocessing.base import Preprocessor
from trainables.people.preprocessing.grouped import GroupedInputs
from trainables.people.preprocessing.scaler import RankScaler
from trainables.people.rows import TrainingSet

FORMAT_1_GAMMA, FORMAT_1_NOISE = 0.3, 3.0


@dataclass(frozen=True)
class PersonalTerms:
    """They are those of `personal-gp`, and any method's errors may take the place of its own."""

    inputs: Preprocessor
    kernel: Kernel
    noise: float

    @classmethod
    def learn(cls, inputs: Preprocessor, training: TrainingSet) -> Self:
        """`inputs` is the GroupedInputs that made the rows of `training`."""
        structure = training.once(learn_structure, True)
        return cls(inputs, structure.personal.kernel(), structure.noise.noise().in_a_support())

    def covariances(self, support: np.ndarray, x: np.ndarray) -> tuple[Tensor, Tensor]:
        """Return that of the support's errors with one another, and with those of the rows `x`."""
        shots, rows = len(support), torch.from_numpy(np.vstack([support, x])).double()
        covariance = self.kernel(rows[:shots], rows)
        return covariance[:, :shots] + self.noise * torch.eye(shots), covariance[:, shots:]

    def save(self) -> Arrays:
        arrays = with_prefix("inputs", self.inputs.save()) | with_prefix(
            "kernel", self.kernel.save()
        )
        return arrays | {"noise": np.array(self.noise)}

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        inputs = GroupedInputs.load(under_prefix("inputs", arrays))
        return cls(inputs, Kernel.load(under_prefix("kernel", arrays)), arrays["noise"].item())

    @classmethod
    def of_format_1(cls, scaler: RankScaler) -> Self:
        """That format's kernel was the same for every table: a level, and one RBF."""
        width, one = scaler.weight.shape[-1], torch.tensor(1.0)
        nearness = torch.full((width,), (2 * FORMAT_1_GAMMA / width) ** 0.5)
        kernel = Kernel(one, one, nearness, 0 * nearness, torch.zeros(1 + width, 0), torch.zeros(0))
        return cls(scaler, kernel, FORMAT_1_NOISE)
