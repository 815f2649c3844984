"""The model that a per-user study exports: each method's scaler and committee, and their blend."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import torch

from trainables.model_files import write_model
from trainables.search.task import Arrays
from trainables.sentiment.blend import Blend
from trainables.sentiment.committee import Committee
from trainables.sentiment.features import Scaler

if TYPE_CHECKING:
    from trainables.sentiment.task import SentimentTask

PREFIX = "model/"  # of the model's arrays among a refit's


def to_arrays(scaler: Scaler, committee: Committee) -> Arrays:
    tensors = {f"scaler/{name}": tensor for name, tensor in vars(scaler).items()}
    for k, state in enumerate(committee.states):
        tensors |= {f"state/{k}/{name}": tensor for name, tensor in state.items()}
    tensors["weights"] = torch.tensor(committee.weights, dtype=torch.float64)
    return {PREFIX + name: tensor.cpu().contiguous().numpy() for name, tensor in tensors.items()}


def export(folder: Path, task: "SentimentTask", refits: Mapping[str, Arrays], blend: Blend) -> None:
    cohort = task.cohort
    description = {
        "task": task.kind,
        "dataset": task.dataset,
        "synthetic": task.facts["synthetic"],
        "methods": list(refits),
        "blocks": [asdict(block) for block in cohort.blocks],
        "encoder": cohort.settings.encoder,
        "encoder_layer": cohort.settings.encoder_layer,
        "blend": asdict(blend),
    }
    arrays = {
        f"{method}/{name.removeprefix(PREFIX)}": array
        for method, stored in refits.items()
        for name, array in stored.items()
        if name.startswith(PREFIX)
    }
    write_model(folder, description, arrays)
