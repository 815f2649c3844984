"""The model that a text study exports, and predictions from it.

It has the whole vocabulary. What no member trained is stored once, and of the embeddings a member
stores only the rows that it trained.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer

from trainables.errors import StudyError
from trainables.hardware import best_device
from trainables.intimacy.checkpoint import tokenize
from trainables.intimacy.corpus import clean
from trainables.intimacy.encoder import VOCABULARY, Architecture, Regressor, pack, runs
from trainables.model_files import below, write_model
from trainables.reading import key
from trainables.search.task import Arrays, Refit

if TYPE_CHECKING:
    from trainables.intimacy.task import IntimacyTask


def export(folder: Path, task: "IntimacyTask", refit: Refit) -> None:
    assert task.checkpoint
    arrays = {name: array for name, array in refit.arrays.items() if name.startswith("member/")}
    for name, array in task.checkpoint.weights.items():
        if name == VOCABULARY or f"member/0/{name}" not in arrays:
            arrays[f"shared/{name}"] = array
    arrays["trained_rows"] = task.vocabulary
    arrays["tokenizer"] = np.frombuffer(task.checkpoint.tokenizer.to_str().encode(), np.uint8)
    description = {
        "task": task.kind,
        "dataset": task.dataset,
        "synthetic": task.facts["synthetic"],
        "text": task.columns.text,
        "members": len(below(refit.arrays, "test")),
        "architecture": asdict(task.workbench.architecture),
    }
    write_model(folder, description, arrays)


class TextModel:
    def __init__(self, description: Mapping[str, Any], arrays: Arrays) -> None:
        self.columns, self._device = [description["text"]], best_device()
        self._tokenizer = Tokenizer.from_str(arrays["tokenizer"].tobytes().decode())

        def tensors(prefix: str) -> dict[str, torch.Tensor]:
            return {
                n: torch.from_numpy(a).to(self._device) for n, a in below(arrays, prefix).items()
            }

        shared, self._members = tensors("shared"), []
        for k in range(description["members"]):
            own = tensors(f"member/{k}")
            if VOCABULARY in own:
                rows = torch.from_numpy(arrays["trained_rows"]).long().to(self._device)
                own[VOCABULARY] = shared[VOCABULARY].index_copy(0, rows, own[VOCABULARY])
            self._members.append(
                Regressor(Architecture(**description["architecture"]), shared | own).eval()
            )

    def predict(
        self, chunks: Iterator[pd.DataFrame], source: Path, support: Path | None = None
    ) -> Iterator[np.ndarray]:
        if support:
            raise StudyError("--support is for per-user models, and this is a text model")
        return (self.predict_texts(chunk[key(self.columns[0])].tolist()) for chunk in chunks)

    @torch.no_grad()
    def predict_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokens, first = tokenize(self._tokenizer, [clean(text) for text in texts]), self._members[0]
        found = np.empty(len(tokens))
        for run in runs([len(own) for own in tokens]):
            packed = pack(tokens[run], first.padding_id).to(self._device)
            lower = first.lower(packed) if first.architecture.frozen else None
            votes = [member(packed, len(tokens[run]), lower) for member in self._members]
            found[run] = torch.stack(votes).mean(0).cpu().numpy()
        return found
