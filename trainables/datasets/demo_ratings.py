"""`--dataset demo`: a synthetic miniature of Hazumi.

It has a planted signal, which each user shows through a bias of their own.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from trainables.core.request import Request
from trainables.datasets.hazumi.extras import PRESETS, Dialogues, HazumiSettings
from trainables.datasets.hazumi.neighbours import NEIGHBOURS
from trainables.labels.kinds import Binary
from trainables.people.data.corpus import Block, Columns, Corpus
from trainables.people.setup import asked_metric, asked_space, build_task
from trainables.people.task import PeopleTask

WIDTHS = {"audio": 16, "linguistic": 24, "video": 8}
STRENGTH = {"audio": 0.25, "linguistic": 0.3, "video": 0.15}


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> PeopleTask:
    return demo_task(request, demo_dialogues())


def demo_task(request: Request, dialogues: Dialogues) -> PeopleTask:
    space = asked_space(request, "demo", HazumiSettings.model_fields, PRESETS)
    lacking = {"sister": False, "system_utterance": False}
    settings = HazumiSettings.parse(space.settings).model_copy(update=lacking)
    corpus = dialogues.under(settings)
    task = build_task(corpus, space, settings, request.seed, metric=asked_metric(request, corpus))
    task.diagnostic = NEIGHBOURS
    return task


def demo_dialogues(
    users: int = 20, rows: int = 48, seed: int = 0, widths: Mapping[str, int] = WIDTHS
) -> Dialogues:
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
    corpus = Corpus(
        name="demo",
        user=np.array([f"synthetic-{k + 1:03}" for k in user]),
        rating=rating,
        kind=Binary(5),
        inputs=pd.DataFrame(inputs),
        blocks=tuple(blocks),
        columns=Columns(order="time"),
        synthetic=True,
    )
    return Dialogues(corpus, observers=4 + mood + 0.5 * rng.normal(size=len(user)))
