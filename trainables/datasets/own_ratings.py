"""A user's own table of people's ratings."""

from collections.abc import Callable

import numpy as np

from trainables.core.request import Request
from trainables.datasets.hazumi.extras import HazumiSettings, without_extras
from trainables.people.data.table import load_table
from trainables.people.setup import asked_metric, asked_space, build_task
from trainables.people.task import PeopleTask

FEWEST_QUERY_ROWS = 2  # that a per-user score needs


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> PeopleTask:
    # One space file may serve both Hazumi and a table, so Hazumi's settings are let through.
    space = asked_space(request, "ratings", HazumiSettings.model_fields)
    settings, notes = without_extras(space.settings)
    corpus, tested = load_table(request, name, settings)
    if not corpus.columns.order:
        settings = settings.model_copy(update={"history": 0.0})
        notes.append("With no --order, a seeded shuffle picks each user's support rows.")
    rows = int(np.median(np.diff(corpus.first_rows(), append=len(corpus.user))))
    if "support_size" not in space.settings and rows < settings.support_size + FEWEST_QUERY_ROWS:
        settings = settings.model_copy(
            update={"support_size": max(rows - FEWEST_QUERY_ROWS, 0) // 2}
        )
        notes.append(f"Users have few rows, so support_size is {settings.support_size}.")
    metric = asked_metric(request, corpus)
    return build_task(
        corpus, space, settings, request.seed, metric=metric, tested=tested, notes=notes
    )
