"""A synthetic corpus: a planted signal, seen through each user's own bias."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from trainables.sentiment.corpus import Block, Columns, Corpus

WIDTHS = {"audio": 16, "linguistic": 24, "video": 8}
STRENGTH = {"audio": 0.25, "linguistic": 0.3, "video": 0.15}


def demo_corpus(
    users: int = 20, rows: int = 48, seed: int = 0, widths: Mapping[str, int] = WIDTHS
) -> Corpus:
    rng = np.random.default_rng(seed)
    user = np.repeat(np.arange(users), rows)
    shocks = rng.normal(size=(users, rows + 1))
    mood = (0.9 * shocks[:, 1:] + 0.4 * shocks[:, :-1]).ravel()  # lingers for one exchange
    inputs: dict[str, np.ndarray] = {}
    blocks = []
    for modality, width in widths.items():
        signal = STRENGTH[modality] * np.outer(mood, rng.normal(size=width))
        habit = 0.7 * rng.normal(size=(users, width))[user]
        values = signal + habit + rng.normal(size=signal.shape)
        names = tuple(f"{modality}_{k}" for k in range(width))
        inputs.update(zip(names, values.T, strict=True))
        blocks.append(Block(modality, names))
    leaning = 0.5 * rng.normal(size=users)[user]
    rating = np.clip(np.round(4.4 + mood + leaning + 0.6 * rng.normal(size=len(user))), 1, 7)
    return Corpus(
        name="demo",
        user=np.array([f"synthetic-{k + 1:03}" for k in user]),
        rating=rating,
        threshold=5,
        inputs=pd.DataFrame(inputs),
        blocks=tuple(blocks),
        columns=Columns(order="time"),
        observers=4 + mood + 0.5 * rng.normal(size=len(user)),
        synthetic=True,
    )
