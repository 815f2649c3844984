"""The pretrained weights that every model of a study starts from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from trainables.core.arrays import Arrays
from trainables.text.encoder import VOCABULARY, Architecture, Regressor
from trainables.text.settings import Settings


@dataclass(frozen=True)
class Backbone:
    architecture: Architecture
    weights: Arrays

    @classmethod
    def of(
        cls,
        config: dict[str, Any],
        weights: Arrays,
        vocabulary: np.ndarray,
        settings: Settings,
        labels: np.ndarray,
    ) -> "Backbone":
        """Keep the embeddings of `vocabulary` alone. The head predicts on the scale of `labels`."""
        mean, spread = float(labels.mean()), float(labels.std())
        architecture = Architecture(config, settings.pooling, settings.frozen, mean, spread)
        return cls(architecture, weights | {VOCABULARY: weights[VOCABULARY][vocabulary]})

    def new_model(self, seed: int, device: str) -> Regressor:
        # This seeds the head, and transformers' dropout, which takes no generator.
        torch.manual_seed(seed)
        weights = {name: torch.tensor(array, device=device) for name, array in self.weights.items()}
        return Regressor(self.architecture, weights).to(device)
