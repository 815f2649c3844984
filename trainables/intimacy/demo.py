"""Synthetic tweets in made-up words, their translations, and a tiny encoder to read them."""

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import XLMRobertaConfig, XLMRobertaModel

from trainables.intimacy.checkpoint import Checkpoint

# MINT's languages lend their names, so that the paper's tables apply.
SEEN = ("Chinese", "English", "French", "Italian", "Portuguese", "Spanish")
UNSEEN = ("Arabic", "Dutch", "Hindi", "Korean")
MEANINGS = 24  # each language has a word for each, and the first few also have a shared sign
SIGNS = 8


def _word(language: str, meaning: int) -> str:
    return f"sign{meaning}" if meaning < SIGNS else f"{language[:2].lower()}{meaning}"


def demo_texts(rows: int = 480, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Training texts, test texts, and the training texts in every other language."""
    rng, everywhere = np.random.default_rng(seed), SEEN + UNSEEN
    warmth = rng.normal(size=MEANINGS)
    tweets = [rng.integers(MEANINGS, size=rng.integers(4, 10)) for _ in range(2 * rows)]
    languages = [*rng.choice(SEEN, rows), *rng.choice(everywhere, rows)]

    def written(tweet: np.ndarray, language: str) -> str:
        return " ".join(_word(language, meaning) for meaning in tweet)

    felt = np.array([warmth[tweet].mean() - warmth.mean() for tweet in tweets])
    label = (2.2 + 2 * felt + 0.45 * rng.normal(size=len(felt))).clip(1, 5).round(1)
    texts = pd.DataFrame(
        {"text": map(written, tweets, languages), "label": label, "language": languages}
    )
    translations = pd.DataFrame(
        [
            (written(tweet, language), target, written(tweet, target))
            for tweet, language in zip(tweets[:rows], languages, strict=False)
            for target in everywhere
        ],
        columns=["text", "target_language", "translation"],
    )
    return texts[:rows], texts[rows:], translations.drop_duplicates(["text", "target_language"])


def demo_checkpoint() -> Checkpoint:
    """XLM-R's architecture with random weights, a thousandth of the size."""
    words = {_word(language, meaning) for language in SEEN + UNSEEN for meaning in range(MEANINGS)}
    vocabulary = {
        word: k for k, word in enumerate(["<s>", "<pad>", "</s>", "<unk>", *sorted(words)])
    }
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.enable_truncation(128)
    config = XLMRobertaConfig(
        vocab_size=len(vocabulary),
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
