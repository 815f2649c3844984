"""The inputs that a method gets unless it asks for others."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.people.preprocessing.base import Preprocessor, RawTraining
from trainables.people.preprocessing.effects import Effects
from trainables.people.preprocessing.scaler import RankScaler


@dataclass(frozen=True)
class StandardInputs(Preprocessor):
    """They are the scaled features, and then the effect of each large category."""

    scaler: RankScaler
    effects: Effects

    @classmethod
    def fit_transform(cls, training: RawTraining) -> tuple[Self, np.ndarray]:
        scaler, scaled = RankScaler.fit_transform(training)
        effects, columns = Effects.fit_transform(training, scaled)
        return cls(scaler, effects), np.hstack([scaled, columns])

    def transform(self, raw: np.ndarray) -> np.ndarray:
        return np.hstack([self.scaler.transform(raw), self.effects.transform(raw)])

    def save(self) -> Arrays:
        return self.scaler.save() | with_prefix("effects", self.effects.save())

    @classmethod
    def load(cls, arrays: Arrays) -> Self:
        return cls(RankScaler.load(arrays), Effects.load(under_prefix("effects", arrays)))
