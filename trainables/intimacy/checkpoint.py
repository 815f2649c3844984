"""A pretrained encoder as plain data: its configuration, tokenizer and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from trainables.errors import StudyError
from trainables.intimacy.encoder import VOCABULARY, Architecture
from trainables.intimacy.settings import Settings
from trainables.intimacy.trainer import Workbench
from trainables.pretrained import load_encoder
from trainables.search.task import Arrays


@dataclass(frozen=True)
class Checkpoint:
    config: dict[str, Any]
    tokenizer: Tokenizer
    weights: Arrays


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


def tokenize(tokenizer: Tokenizer, texts: Sequence[str]) -> list[np.ndarray]:
    return [np.array(found.ids, np.int32) for found in tokenizer.encode_batch_fast(list(texts))]


def workbench_for(
    config: dict[str, Any],
    weights: Arrays,
    settings: Settings,
    tokens: Sequence[np.ndarray],
    labels: np.ndarray,
) -> tuple[Workbench, np.ndarray]:
    """Also which rows of the whole vocabulary it holds."""
    flat = np.concatenate(tokens)
    # The first ids stay where they are, since positions count from the padding id.
    used = np.union1d(np.arange(config["pad_token_id"] + 1), flat)
    architecture = Architecture(
        config,
        settings.pooling,
        settings.frozen,
        float(labels.mean()),
        float(labels.std()),
    )
    weights = weights | {VOCABULARY: weights[VOCABULARY][used]}
    starts = np.cumsum([0, *map(len, tokens)])
    return Workbench(
        architecture, weights, np.searchsorted(used, flat), starts, settings.batch_size
    ), used
