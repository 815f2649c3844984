"""Predict with the model that a text study exported. Its voters share each frozen layer's work."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer

from trainables.core.arrays import Arrays
from trainables.core.hardware import best_device
from trainables.core.model_files import read_description
from trainables.encoders.cache import chunks
from trainables.encoders.checkpoint import VOCABULARY
from trainables.encoders.embedding import States, embed
from trainables.encoders.networks import new_encoder, on_device
from trainables.encoders.tokens import join_texts, tokenize
from trainables.errors import StudyError
from trainables.tables.reading import key
from trainables.text.cleaning import clean
from trainables.text.heads.head import Head
from trainables.text.regressor import Architecture, Regressor
from trainables.text.stored_model import (
    TOKENIZER,
    TRAINED_ROWS,
    StoredEncoder,
    TextDescription,
    load,
)


class SharedEncoder:
    def __init__(self, stored: StoredEncoder, arrays: Arrays, device: str) -> None:
        self._stored, self._device = stored, device
        self._tokenizer = Tokenizer.from_str(arrays.pop(TOKENIZER).tobytes().decode())
        self._trained_rows, self._vocabulary = arrays.pop(TRAINED_ROWS, None), arrays[VOCABULARY]
        self._weights = on_device(arrays, device)
        self._frozen = None
        if stored.wanted.pooled or stored.wanted.kept:
            self._frozen = new_encoder(stored.config, self._weights)

    def network(self, architecture: Architecture, trained: Arrays) -> Regressor:
        if VOCABULARY in trained:
            whole = self._vocabulary.copy()
            whole[self._trained_rows] = trained[VOCABULARY]
            trained = trained | {VOCABULARY: whole}
        return Regressor.trained(architecture, self._weights, trained, self._device)

    def read(self, texts: Sequence[str]) -> tuple[list[np.ndarray], States]:
        tokens = tokenize(self._tokenizer, texts)
        if self._frozen is None:
            return tokens, States(np.zeros(0), np.zeros(0))
        return tokens, embed(self._frozen, tokens, self._stored.wanted, self._device)


class TextModel:
    def __init__(self, folder: Path) -> None:
        self._description = description = read_description(folder, TextDescription)
        self.columns, self._device = [description.text], best_device()
        encoders, voters = load(folder, description)
        self._encoders = {
            k: SharedEncoder(stored, encoders[k], self._device)
            for k, stored in description.encoders.items()
        }
        self._models: list[Head | Regressor] = []
        for voter, arrays in zip(description.voters, voters, strict=True):
            if voter.architecture:
                self._models.append(
                    self._encoders[voter.encoder].network(voter.architecture, arrays)
                )
            else:
                self._models.append(Head.load(arrays, voter.head or {}, self._device))

    def predict(
        self,
        chunks: Iterator[pd.DataFrame],
        source: Path,
        support: Path | pd.DataFrame | None = None,
    ) -> Iterator[pd.DataFrame]:
        if support is not None:
            raise StudyError("--support is for per-user models, and this is a text model")
        column, kind = key(self.columns[0]), self._description.kind
        texts = (chunk[column].tolist() for chunk in chunks)
        return (pd.DataFrame(kind.columns(self.predict_texts(own))) for own in texts)

    def predict_texts(self, texts: Sequence[str]) -> np.ndarray:
        """Return (*kind.shape, texts)."""
        number, distinct = pd.factorize(np.array([clean(text) for text in texts], object))
        parts = [self._vote(list(distinct[own])) for own in chunks(len(distinct))]
        return np.concatenate(parts, -1)[..., number]

    def _vote(self, texts: Sequence[str]) -> np.ndarray:
        kind = self._description.kind
        read = {k: own.read(texts) for k, own in self._encoders.items()}
        pooled = {k: torch.from_numpy(own.pooled).to(self._device) for k, (_, own) in read.items()}
        total = np.zeros((*kind.shape, len(texts)))
        for voter, model in zip(self._description.voters, self._models, strict=True):
            if isinstance(model, Head):
                scores = model.scores(pooled, np.arange(len(texts)))
            else:
                scores = self._scores(model, *read[voter.encoder])
            total += voter.share * voter.calibration.predict(scores, kind)
        return total

    def _scores(self, model: Regressor, tokens: list[np.ndarray], states: States) -> np.ndarray:
        def inputs(run: slice) -> dict[str, torch.Tensor]:
            own = {"joined": join_texts(tokens[run])}
            if len(states.tokens):
                own["lower"] = torch.from_numpy(states.tokens[starts[run.start] : starts[run.stop]])
            return own

        lengths = [len(own) for own in tokens]
        starts = np.cumsum([0, *lengths])
        return model.scores(lengths, inputs, self._device)
