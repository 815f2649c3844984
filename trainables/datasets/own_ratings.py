"""A user's own table of people's ratings."""

from collections.abc import Callable

from trainables.core.request import Request
from trainables.datasets.hazumi.extras import HazumiSettings, without_extras
from trainables.people.data.table import load_table
from trainables.people.setup import asked_space, build_task
from trainables.people.task import PeopleTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> PeopleTask:
    # One space file may serve both Hazumi and a table, so Hazumi's settings are let through.
    space = asked_space(request, "extended", HazumiSettings.model_fields)
    settings, notes = without_extras(space.settings)
    corpus, tested = load_table(request, name, settings)
    if not corpus.columns.order:
        settings = settings.model_copy(update={"history": 0.0})
        notes.append("With no --order, a seeded shuffle picks each user's support rows.")
    return build_task(corpus, space, settings, request.seed, tested=tested, notes=notes)
