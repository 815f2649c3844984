"""`--dataset hazumi1902` and `hazumi1911`."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from trainables.core.request import Request
from trainables.datasets.hazumi.corpus import load_hazumi, load_sister
from trainables.datasets.hazumi.extras import PRESETS, HazumiSettings
from trainables.datasets.hazumi.neighbours import NEIGHBOURS
from trainables.datasets.hazumi.published import is_like_the_papers, published_scores
from trainables.errors import StudyError
from trainables.labels.metrics import AUC
from trainables.people.setup import asked_metric, asked_space, build_task
from trainables.people.task import PeopleTask


def prepare(request: Request, name: str, has_gpu: Callable[[], bool]) -> PeopleTask:
    space = asked_space(request, "extended", HazumiSettings.model_fields, PRESETS)
    settings = HazumiSettings.parse(space.settings)
    data = Path(request.data) if request.data else None
    corpus, sister, notes = load_hazumi(name, data).under(settings), None, []
    if settings.sister:
        try:
            sister = load_sister(name, data).under(settings)
            notes.append(f"The users of {sister.name} are added to every training set.")
        except StudyError as error:
            notes.append(f"The sister corpus is not used: {error}")
    if sister:
        sister = replace(sister, kind=corpus.kind)
    metric = asked_metric(request, corpus)
    task = build_task(
        corpus, space, settings, request.seed, metric=metric, extra=sister, notes=notes
    )
    if task.protocol.metric == AUC and is_like_the_papers(dict(settings)):
        task.published = published_scores(name, settings.modalities)
    task.diagnostic = NEIGHBOURS
    return task
