"""The made-up words of the synthetic tweets, and a tiny encoder that reads them."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import XLMRobertaConfig, XLMRobertaModel

from trainables.datasets.mint.published import LANGUAGES
from trainables.encoders.checkpoint import Checkpoint

DEMO = "demo"  # its name, as the setting `encoder`
MEANINGS = 24  # each language has a word for each
SIGNS = 8  # the first meanings have one sign in every language


def word(language: str, meaning: int) -> str:
    return f"sign{meaning}" if meaning < SIGNS else f"{language[:2].lower()}{meaning}"


def demo_checkpoint() -> Checkpoint:
    """Build XLM-R's architecture, with random weights, at a thousandth of the size."""
    words = {word(language, meaning) for language in LANGUAGES for meaning in range(MEANINGS)}
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(words)]
    tokenizer = Tokenizer(models.WordLevel({token: k for k, token in enumerate(tokens)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.enable_truncation(128)
    config = XLMRobertaConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=130,
        type_vocab_size=1,
        attention_probs_dropout_prob=0.0,
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        weights = XLMRobertaModel(config).state_dict()
    return Checkpoint(
        config.to_diff_dict(), tokenizer, {name: t.numpy() for name, t in weights.items()}
    )
