"""Small training sets, and ways to fit a method on them directly."""

import numpy as np
import reference
import torch

from search_spaces.loader import load_space
from trainables.labels.kinds import Binary
from trainables.people.method import Member
from trainables.people.methods import METHODS
from trainables.people.neural.base import Meta, Neural
from trainables.people.rows import UNKNOWN, Rows, TrainingSet
from trainables.people.settings import Settings
from trainables.search.waves import propose

KIND = Binary(1)
WITH_FEATURES = [name for name in METHODS if name != "mean"]
HYPER = {
    "alpha": [0.3, 1e-5],
    "lambda": [0.7, 0.1],
    "tau": [0.05, 0.5],
    "smote_ratio": [0.6, 1.0],
    "beta": [1e-2, 1e-3],
    "weight_decay": [5.0, 0.0],
    "averaging": [0.9, 0.0],
}
CONFIGS = [{name: values[k] for name, values in HYPER.items()} | {"steps": 4} for k in (0, 1)]


def training_set(x, labels, target=None):
    """`labels` has an array for each user."""
    label, sizes = np.concatenate(labels), [len(own) for own in labels]
    user, order = np.repeat(range(len(sizes)), sizes), np.concatenate([np.arange(n) for n in sizes])
    rows = Rows(x, user, np.full(len(x), UNKNOWN), order)
    return TrainingSet(rows, label, 1.0 * label if target is None else target, KIND, 10, 0)


def small_set(dtype=np.float64, graded=True):
    """Its users have 0, 1, 2, 5, 6 and many minority rows."""
    rng, labels = np.random.default_rng(0), []
    for minority, rows in zip([0, 1, 2, 5, 6, 9, 13], [12, 15, 14, 19, 22, 27, 26], strict=True):
        labels.append(rng.permutation(np.arange(rows) < minority) ^ (rows % 2 == 1))
    label = np.concatenate(labels)
    x = (rng.normal(size=(len(label), 7)) + label[:, None]).astype(dtype)
    return training_set(x, labels, 0.6 * label + 0.4 * rng.random(len(label)) if graded else None)


def fit(name, configs, seeds, training=None):
    members = [Member(config, seed) for config, seed in zip(configs, seeds, strict=True)]
    *_, last = METHODS[name].fit(training or small_set(), members, 3, "cpu")
    return last


def configs_for(name):
    if isinstance(METHODS[name], Neural):
        return CONFIGS
    space = load_space("sentiment", "tuned", settings=Settings.model_fields, methods=[name])
    return propose(space.methods[name], [], 2, "seed")


def plain_loss(name, w, data, batch, config, critic):
    x = torch.tensor(data.rows(1)[1])
    label, target = torch.tensor(data.support_target).double(), torch.tensor(data.target)
    if not isinstance(METHODS[name], Meta):
        used = batch.rank <= config["smote_ratio"]
        rows = (x[batch.left] + batch.share[:, None] * (x[batch.right] - x[batch.left]))[used]
        return reference.row_loss(
            name, w, rows, batch.target[used], batch.user[used], config, critic
        )
    users = []
    for number, (episode,) in enumerate(data.episodes):
        synthetic = episode.synthetic[data.rank[episode.synthetic] <= config["smote_ratio"]]
        s, q = episode.support, np.r_[episode.real, synthetic]
        users.append((x[s], label[s], x[q], label[q], target[q], number))
    return reference.meta_loss(name, w, users, config)
