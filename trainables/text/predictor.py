"""Predict with the model that a text study exported."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from trainables.core.hardware import best_device
from trainables.core.model_files import read_description
from trainables.errors import StudyError
from trainables.tables.reading import key
from trainables.text.corpus import clean
from trainables.text.encoder import join_texts, runs
from trainables.text.stored_model import TextDescription, load
from trainables.text.tokens import tokenize


class TextModel:
    def __init__(self, folder: Path) -> None:
        description = read_description(folder, TextDescription)
        self.columns, self._device = [description.text], best_device()
        self._tokenizer, self._members = load(folder, description, self._device)

    def predict(
        self,
        chunks: Iterator[pd.DataFrame],
        source: Path,
        support: Path | pd.DataFrame | None = None,
    ) -> Iterator[pd.DataFrame]:
        if support is not None:
            raise StudyError("--support is for per-user models, and this is a text model")
        texts = (chunk[key(self.columns[0])].tolist() for chunk in chunks)
        return (pd.DataFrame({"prediction": self.predict_texts(own)}) for own in texts)

    @torch.no_grad()
    def predict_texts(self, texts: Sequence[str]) -> np.ndarray:
        tokens, first = tokenize(self._tokenizer, [clean(text) for text in texts]), self._members[0]
        predictions = np.empty(len(tokens))
        for run in runs([len(own) for own in tokens]):
            joined = join_texts(tokens[run], first.padding_id).to(self._device)
            lower = first.lower(joined) if first.architecture.frozen else None
            votes = [member(joined, len(tokens[run]), lower) for member in self._members]
            predictions[run] = torch.stack(votes).mean(0).cpu().numpy()
        return predictions
