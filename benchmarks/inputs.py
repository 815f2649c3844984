"""What the benchmarks run on: the real corpora, or synthetic ones of the same shape."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from search_spaces.loader import load_space
from trainables.core.request import Request
from trainables.datasets.demo_ratings import demo_dialogues
from trainables.datasets.loading import prepare
from trainables.datasets.mint.files import find_mint
from trainables.encoders.pretrained import loading
from trainables.people.data.embeddings import Embedder
from trainables.people.settings import Settings
from trainables.people.task import PeopleTask
from trainables.tables.reading import read_table
from trainables.text.cleaning import clean

ENCODER = "FacebookAI/xlm-roberta-base"
XLMR_BASE = {
    "vocab_size": 250_002,
    "max_position_embeddings": 514,
    "type_vocab_size": 1,
    "pad_token_id": 1,
    "num_hidden_layers": 12,
    "hidden_size": 768,
}

TABLE_ROLES = {"user": "user", "label": "liked", "order": "time"}


@dataclass(frozen=True)
class Options:
    data: Path | None  # None for synthetic data
    quick: bool


def people_task(request: Request) -> PeopleTask:
    task = prepare(request)
    assert isinstance(task, PeopleTask)
    return task


def ratings(users: int, rows: int, features: int) -> pd.DataFrame:
    """Make a user's own table, with the columns of TABLE_ROLES."""
    corpus = demo_dialogues(users, rows, widths={"audio": features}).corpus
    roles = {"user": corpus.user, "liked": corpus.rating >= 5, "time": np.arange(users * rows)}
    return pd.concat([corpus.inputs.round(4), pd.DataFrame(roles)], axis=1)


def hazumi(options: Options, folder: Path) -> dict[str, str]:
    """Return a study's options for Hazumi1902, or for a table of its size."""
    if options.data:
        return {"dataset": "hazumi1902", "data": str(options.data.absolute())}
    ratings(28, 84, 1238).to_parquet(path := folder / "ratings.parquet")
    return {"dataset": str(path), **TABLE_ROLES}


def tweets(options: Options) -> list[np.ndarray]:
    """Tokenise MINT's training tweets, or draw as many texts with their lengths and words."""
    if options.data:
        texts = read_table(find_mint(options.data), ["text"])["text"].map(clean).tolist()
        with loading(ENCODER) as transformers:
            tokenizer = transformers.AutoTokenizer.from_pretrained(ENCODER)
        return [
            np.array(ids) for ids in tokenizer(texts, truncation=True, max_length=128).input_ids
        ]
    rng = np.random.default_rng(0)
    words = rng.integers(4, XLMR_BASE["vocab_size"], 25_000)
    return [rng.choice(words, length) for length in 3 + rng.gamma(3, 6, 9491).astype(int)]


def embedded(texts: list[str]) -> np.ndarray:
    """Embed texts as a study of a user's table does by default."""
    space = load_space("sentiment", "ratings", settings=Settings.model_fields)
    usual = Settings.parse(space.settings)
    return Embedder(usual.encoder, usual.encoder_layer, cache=True)(texts)
