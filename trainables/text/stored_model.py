"""How a text model lies on disk.

It has the whole vocabulary. What no member trained is stored once, and of the embeddings a member
stores only the rows that it trained.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tokenizers import Tokenizer

from trainables.core.arrays import Arrays, under_prefix, with_prefix
from trainables.core.model_files import Description, read_arrays, write_model
from trainables.core.signature import Signature
from trainables.text.checkpoint import Checkpoint
from trainables.text.encoder import VOCABULARY, Architecture, Regressor


class TextDescription(Description):
    text: str  # the input's column
    members: int
    architecture: Architecture

    def signature(self) -> Signature:
        return Signature([self.text])


def export(
    folder: Path,
    description: TextDescription,
    checkpoint: Checkpoint,
    vocabulary: np.ndarray,
    members: Sequence[Arrays],
) -> None:
    """Each of the `members` is the weights that it trained, with embeddings for `vocabulary`."""
    arrays: Arrays = {}
    for k, weights in enumerate(members):
        arrays |= with_prefix(f"member/{k}", weights)
    for name, array in checkpoint.weights.items():
        if name == VOCABULARY or name not in members[0]:
            arrays[f"shared/{name}"] = array
    arrays["trained_rows"] = vocabulary
    arrays["tokenizer"] = np.frombuffer(checkpoint.tokenizer.to_str().encode(), np.uint8)
    write_model(folder, description, arrays)


def load(
    folder: Path, description: TextDescription, device: str
) -> tuple[Tokenizer, list[Regressor]]:
    arrays = read_arrays(folder)

    def tensors(prefix: str) -> dict[str, torch.Tensor]:
        return {n: torch.from_numpy(a).to(device) for n, a in under_prefix(prefix, arrays).items()}

    shared, members = tensors("shared"), []
    for k in range(description.members):
        own = tensors(f"member/{k}")
        if VOCABULARY in own:
            rows = torch.from_numpy(arrays["trained_rows"]).long().to(device)
            own[VOCABULARY] = shared[VOCABULARY].index_copy(0, rows, own[VOCABULARY])
        members.append(Regressor(description.architecture, shared | own).eval())
    return Tokenizer.from_str(arrays["tokenizer"].tobytes().decode()), members
