"""Turn the numbers of some texts into a model's inputs."""

import numpy as np
import torch
from torch import Tensor

from trainables.text.encoder import Regressor, join_texts
from trainables.text.tokens import TokenisedTexts

GRAPH_TOKENS = 64  # a GPU's rows of tokens are a multiple of this, with a graph for each length
CACHE_BYTES = 2e9  # of the frozen layers' outputs, on a CPU worker


class Feeder:
    """On a CPU it keeps what the frozen layers make of each text, which no training changes."""

    def __init__(self, texts: TokenisedTexts) -> None:
        self.texts = texts
        self._frozen_states: dict[int, Tensor] = {}
        self._cached_bytes = 0

    def inputs(self, model: Regressor, numbers: np.ndarray, device: str) -> dict[str, Tensor]:
        """Return the keyword arguments of `Regressor.forward`, on the CPU."""
        tokens = [self.texts[number] for number in numbers]
        if device == "cuda":
            return {"joined": join_texts(tokens, model.padding_id, GRAPH_TOKENS)}
        inputs = {"joined": join_texts(tokens, model.padding_id)}
        if model.architecture.frozen:
            inputs["lower"] = self._lower(model, numbers)
        return inputs

    def _lower(self, model: Regressor, numbers: np.ndarray) -> Tensor:
        cached = self._frozen_states
        new = [number for number in dict.fromkeys(numbers) if number not in cached]
        fresh: dict[int, Tensor] = {}
        if new:
            tokens = [self.texts[number] for number in new]
            states = model.lower(join_texts(tokens, model.padding_id))
            fresh = dict(zip(new, states.split([len(own) for own in tokens]), strict=True))
            if self._cached_bytes < CACHE_BYTES:
                cached |= fresh
                self._cached_bytes += states.nbytes
        return torch.cat([fresh[n] if n in fresh else cached[n] for n in numbers])
