"""Small tables of people's ratings with a planted signal, and studies of them with no Ray."""

import numpy as np
import pandas as pd
from studies import QUICK, findings

from trainables.core.request import Request
from trainables.datasets.loading import prepare

MOODS = np.array(["calm", "Glad", "tense"])


def people(users=12, rows=36, seed=0):
    """Return a table with two features of noise and no label, and its generator."""
    rng, count = np.random.default_rng(seed), users * rows
    table = pd.DataFrame(rng.normal(size=(count, 2)).round(3), columns=["a", "b"])
    names = [f"p{k // rows:02}" for k in range(count)]
    return table.assign(person=names, time=np.arange(count) % rows), rng


def labelled(kind, users=12, rows=36, seed=0):
    """The label follows `a` and `b`, and each user has a level of their own."""
    table, rng = people(users, rows, seed)
    liking = table["a"] + np.repeat(rng.normal(size=users), rows) + rng.normal(size=len(table))
    if kind == "classes":
        pulls = np.array([liking, 1.5 * table["b"], -liking])
        return table.assign(label=MOODS[(pulls + rng.gumbel(size=pulls.shape)).argmax(0)])
    return table.assign(
        label=1 * (liking > 0) if kind == "binary" else (500 + 40 * liking).round(1)
    )


def task_of(table, methods="kernel-ridge", test=None, options=None, **overrides):
    roles = {"user": "person", "label": "label", "order": "time" if "time" in table else None}
    frames = {"frame": table, "test": None if test is None else "test", "test_frame": test}
    asked = roles | frames | (options or {})
    return prepare(Request("table", methods=methods, overrides=QUICK | overrides, **asked))


def study(folder, table, *arguments, trials=1, **options):
    return findings(task_of(table, *arguments, **options), folder, trials)


def result(folder, table, *arguments, **options):
    summary = study(folder, table, *arguments, **options).summary
    return summary.methods[summary.exported]


def said(task):
    return "\n".join(task.notes)
