"""Settle each setting that a space leaves at `auto`, by the hardware and the table.

The aim is the best study that ends within about an hour. Only the kind of processor and its count
of cores decide, and no timing, so the same command on the same machine resumes the same study.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from trainables.encoders.pretrained import MINILM, MPNET, ROBERTA_LARGE, XLMR_LARGE
from trainables.text.corpus import Corpus
from trainables.text.english import is_english
from trainables.text.settings import Settings

AUTO = "auto"
AUTOMATIC = ("encoder", "second_encoder", "layers", "frozen", "folds", "fine_tunes")

SMALL_TABLE = 3000  # texts. A smaller one is cross-validated, and is not fine-tuned on a CPU
FEWEST_FOR_TWO_ENCODERS = 1000  # a smaller table gets a third of the download and of the model
BYTES_A_TOKEN = 3.7
CORE_FLOPS = {True: 2.4e11, False: 6e10}  # through an encoder, with bf16 and without
EMBEDDING_SECONDS, TUNING_SECONDS = 1200, 2400
MOST_FINE_TUNES = 4  # two of each encoder. More add under 0.001, and each slows prediction

# The encoders, best first, and the operations that take one token through them.
TIERS = (((XLMR_LARGE, MPNET), 620e6), ((MPNET, None), 170e6), ((MINILM, None), 42e6))
TRAINING = 5.5  # a trial's cost, in passes of its texts through its trained layers


@dataclass(frozen=True)
class Machine:
    gpu: bool
    bf16: bool
    cores: int

    @property
    def flops(self) -> float:
        return np.inf if self.gpu else self.cores * CORE_FLOPS[self.bf16]


def given_settings(values: Mapping[str, Any]) -> tuple[Settings, set[str]]:
    """Return the settings with a stand-in for each automatic one, and the names of those."""
    automatic = {name for name in AUTOMATIC if str(values.get(name)).lower() == AUTO}
    return Settings.parse({k: v for k, v in values.items() if k not in automatic}), automatic


def settled(
    values: Mapping[str, Any],
    corpus: Corpus,
    machine: Machine,
    wants_tuning: bool,
    load_config: Callable[[str], Mapping[str, Any]],
) -> Settings:
    """If the user `wants_tuning`, an automatic `fine_tunes` is at least 1."""
    settings, automatic = given_settings(values)
    count, chosen = len(corpus.train), dict[str, Any]()
    tokens = _tokens(corpus.train["text"], settings.max_length)

    if "folds" in automatic:
        chosen["folds"] = 5 if count < SMALL_TABLE else 1
    if "encoder" in automatic:
        others = [corpus.translations["translation"][: 2 * count], corpus.unlabelled[:count]]
        others.append([] if corpus.test is None else corpus.test["text"])
        everything = tokens + sum(_tokens(own, settings.max_length) for own in others)
        tiers = TIERS if count >= FEWEST_FOR_TWO_ENCODERS else TIERS[1:]
        fitting = [
            own for own, cost in tiers if cost * everything / machine.flops <= EMBEDDING_SECONDS
        ]
        chosen["encoder"], chosen["second_encoder"] = fitting[0] if fitting else TIERS[-1][0]
        if chosen["encoder"] == XLMR_LARGE and not settings.new_languages and is_english(corpus):
            chosen["encoder"] = ROBERTA_LARGE  # the same network, pretrained on English alone
    chosen = {name: value for name, value in chosen.items() if name in automatic}
    settings = settings.model_copy(update=chosen)
    if corpus.test is not None:
        settings = settings.model_copy(update={"folds": 1})
    elif "fold" in corpus.train:
        settings = settings.model_copy(update={"folds": corpus.train["fold"].nunique()})
    if not automatic & {"layers", "frozen", "fine_tunes"}:
        return settings

    config = load_config(settings.encoder)
    if "layers" in automatic:
        settings = settings.model_copy(
            update={"layers": useful_layers(config["num_hidden_layers"])}
        )
    depth = settings.layers or config["num_hidden_layers"]
    if "frozen" in automatic:
        settings = settings.model_copy(update={"frozen": frozen_layers(depth)})
    if "fine_tunes" in automatic:
        trial = (
            TRAINING * tokens * 24 * config["hidden_size"] ** 2 * max(depth - settings.frozen, 1)
        )
        affordable = int(min(TUNING_SECONDS * machine.flops / trial, MOST_FINE_TUNES))
        if count < SMALL_TABLE or settings.folds > 1:
            affordable = 0
        settings = settings.model_copy(update={"fine_tunes": max(affordable, int(wants_tuning))})
    return settings


def useful_layers(depth: int) -> int:
    """A deep encoder's last quarter serves its pretraining, and tells a head less than the rest."""
    return min(depth, max(12, depth * 3 // 4))


def frozen_layers(depth: int) -> int:
    return depth // 3 if depth <= 12 else depth - 6


def _tokens(texts: Any, longest: int) -> float:
    """Guess, since no tokenizer has been chosen yet."""
    return float(sum(min(2 + len(text.encode()) / BYTES_A_TOKEN, longest) for text in texts))
