"""A user's own table of people's ratings."""

from collections.abc import Callable

from trainables.core.request import Request
from trainables.datasets.hazumi.extras import OWN_SETTINGS
from trainables.people.data.table import load_table
from trainables.people.settings import Settings
from trainables.people.setup import asked_space, build_task
from trainables.people.task import PeopleTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> PeopleTask:
    # One space file may serve both Hazumi and a table, so Hazumi's settings are let through.
    space = asked_space(request, "extended", [*Settings.model_fields, *OWN_SETTINGS])
    values = {key: value for key, value in space.settings.items() if key not in OWN_SETTINGS}
    settings, notes = Settings.parse(values), []
    if unused := [key for key in space.settings if key in OWN_SETTINGS]:
        notes.append(f"These settings do nothing outside Hazumi: {', '.join(unused)}.")
    corpus, tested = load_table(request, name, settings)
    if not corpus.columns.order:
        settings = settings.model_copy(update={"history": 0.0})
        notes.append("With no --order, a seeded shuffle picks each user's support rows.")
    return build_task(corpus, space, settings, request.seed, tested=tested, notes=notes)
