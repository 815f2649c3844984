"""A pretrained encoder as plain data: its configuration, tokenizer and weights."""

from dataclasses import dataclass
from typing import Any

import torch
from tokenizers import Tokenizer

from trainables.core.arrays import Arrays
from trainables.core.pretrained import load_encoder
from trainables.errors import StudyError
from trainables.text.settings import Settings


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    tokenizer: Tokenizer
    weights: Arrays

    @property
    def padding_id(self) -> int:
        return int(self.config["pad_token_id"])


def load_checkpoint(settings: Settings) -> Checkpoint:
    tokenizer, model = load_encoder(settings.encoder, settings.layers, torch.float32)
    if model.config.model_type not in ("xlm-roberta", "roberta"):
        raise StudyError(
            f"{settings.encoder} is a {model.config.model_type} model, not an XLM-R one"
        )
    config = model.config.to_diff_dict()
    if settings.frozen >= config["num_hidden_layers"]:
        raise StudyError(
            f"frozen={settings.frozen} leaves none of {config['num_hidden_layers']} layers to train"
        )
    if settings.dropout is not None:
        config |= dict.fromkeys(
            ("hidden_dropout_prob", "attention_probs_dropout_prob"), settings.dropout
        )
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    positions = config["max_position_embeddings"] - config["pad_token_id"] - 1
    backend.enable_truncation(min(settings.max_length, positions))
    return Checkpoint(config, backend, {name: t.numpy() for name, t in model.state_dict().items()})
