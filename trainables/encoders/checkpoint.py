"""A pretrained encoder as plain data: its configuration, tokenizer and weights."""

import re
from dataclasses import dataclass
from typing import Any

import torch

from trainables.core.arrays import Arrays
from trainables.encoders.pretrained import NO_CODE, announce_download, loading
from trainables.errors import StudyError

VOCABULARY = "embeddings.word_embeddings.weight"  # under this name, whatever the model calls it

# These have BERT's layers, and so can take joined texts. RoBERTa counts positions from its padding.
ROBERTAS = ("xlm-roberta", "roberta", "camembert")
BERTS = ("bert", *ROBERTAS)

# DistilBERT is BERT with no token types, under other names.
DISTILBERTS_NAMES = {
    "transformer.layer": "encoder.layer",
    "attention.q_lin": "attention.self.query",
    "attention.k_lin": "attention.self.key",
    "attention.v_lin": "attention.self.value",
    "attention.out_lin": "attention.output.dense",
    "sa_layer_norm": "attention.output.LayerNorm",
    "ffn.lin1": "intermediate.dense",
    "ffn.lin2": "output.dense",
    "output_layer_norm": "output.LayerNorm",
}

Config = dict[str, Any]  # transformers' own


@dataclass(frozen=True)
class Checkpoint:
    config: Config
    tokenizer: Any  # a `tokenizers.Tokenizer` or, for the few that have none, transformers' own
    weights: Arrays  # in half precision

    @property
    def padding_id(self) -> int:
        return int(self.config.get("pad_token_id") or 0)


def load_config(name: str) -> Any:
    with loading(name) as transformers:
        config = transformers.AutoConfig.from_pretrained(name, **NO_CODE)
    if config.is_encoder_decoder or not hasattr(config, "num_hidden_layers"):
        raise StudyError(f"{name} is a {config.model_type} model, which is not a text encoder")
    return config


def load_checkpoint(name: str, layers: int | None, max_length: int) -> Checkpoint:
    """Load the model up to its `layers`-th layer, or whole for None."""
    config = load_config(name)
    if layers and layers > config.num_hidden_layers:
        raise StudyError(f"{name} has {config.num_hidden_layers} layers, not {layers}")
    announce_download(name)
    config.num_hidden_layers = layers or config.num_hidden_layers
    if getattr(config, "layer_types", None):
        config.layer_types = config.layer_types[:layers]
    with loading(name) as transformers, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)  # for a pooler that the checkpoint lacks
        model = transformers.AutoModel.from_pretrained(
            name, config=config, dtype=torch.float16, **NO_CODE
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **NO_CODE)
    # RoBERTa and its like spend two positions on padding.
    positions = getattr(config, "max_position_embeddings", max_length + 2) - 2
    tokenizer.model_max_length = min(max_length, positions)
    if tokenizer.is_fast:
        tokenizer = tokenizer.backend_tokenizer
        tokenizer.no_padding()
        tokenizer.enable_truncation(min(max_length, positions))
    weights = {key: tensor.numpy() for key, tensor in model.state_dict().items()}
    weights[VOCABULARY] = weights.pop(vocabulary_name(model))
    sizes = {"hidden_size": config.hidden_size, "num_hidden_layers": config.num_hidden_layers}
    checkpoint = Checkpoint(config.to_diff_dict() | sizes, tokenizer, weights)
    return _as_bert(checkpoint) if config.model_type == "distilbert" else checkpoint


def vocabulary_name(model: Any) -> str:
    table = model.get_input_embeddings().weight
    return next(str(name) for name, weight in model.named_parameters() if weight is table)


def _as_bert(distilled: Checkpoint) -> Checkpoint:
    own, pattern = distilled.config, re.compile("|".join(map(re.escape, DISTILBERTS_NAMES)))
    weights = {
        pattern.sub(lambda match: DISTILBERTS_NAMES[match[0]], name): array
        for name, array in distilled.weights.items()
    }
    weights["embeddings.token_type_embeddings.weight"] = 0 * weights[VOCABULARY][:1]
    same = ("hidden_size", "num_hidden_layers", "max_position_embeddings", "pad_token_id")
    config = {name: own[name] for name in same} | {
        "model_type": "bert",
        "num_attention_heads": own["n_heads"],
        "intermediate_size": own["hidden_dim"],
        "hidden_act": own["activation"],
        "hidden_dropout_prob": own["dropout"],
        "attention_probs_dropout_prob": own["attention_dropout"],
        "type_vocab_size": 1,
    }
    return Checkpoint(config, distilled.tokenizer, weights)
