"""Run a model over many of a study's texts, without training it."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from trainables.text.encoder import Regressor, runs
from trainables.text.feeder import Feeder


def predict(model: Regressor, feeder: Feeder, texts: np.ndarray, device: str) -> np.ndarray:
    return _apply(model, model, feeder, texts, device)


def head_inputs(model: Regressor, feeder: Feeder, texts: np.ndarray, device: str) -> np.ndarray:
    """Return, as (texts, width), what the head's linear layer sees."""
    norm = model.head[0]
    return _apply(model, lambda **inputs: norm(model.pooled(**inputs)), feeder, texts, device)


@torch.no_grad()
def _apply(
    model: Regressor, part: Callable[..., Tensor], feeder: Feeder, texts: np.ndarray, device: str
) -> np.ndarray:
    model.eval()
    outputs = []
    for run in runs(feeder.texts.lengths[texts].tolist()):
        inputs = feeder.inputs(model, texts[run], device)
        on_device = {name: tensor.to(device) for name, tensor in inputs.items()}
        outputs.append(part(texts=len(texts[run]), **on_device))
    return np.asarray(torch.cat(outputs).cpu().numpy())
