"""`--ablate`: the same study again, with one thing changed each time."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from search_spaces import check_names
from trainables.errors import StudyError
from trainables.request import Request
from trainables.search.task import Task
from trainables.sentiment.hazumi_source import RELEASES
from trainables.sentiment.methods import METHODS
from trainables.sentiment.settings import Settings
from trainables.sentiment.task import SentimentTask

SUPPORT_SIZES = (2, 6, 10, 20)
ADDITIONS = ("system_utterance", "target", "observers", "sister", "history", "personal")


def variants(task: Task, request: Request) -> list[tuple[str, Request]]:
    """A name and a request for each change that would make a difference to `task`."""
    if not request.ablate:
        return []
    if not isinstance(task, SentimentTask):
        raise StudyError("--ablate is for per-user studies")
    changes = {
        "modalities": _modalities(task),
        "support": [
            ("support", "first" if task.cohort.settings.support != "first" else "balanced")
        ],
        "support-size": [
            ("support_size", n) for n in SUPPORT_SIZES if n != task.cohort.settings.support_size
        ],
        "adaptation": _no_adaptation(task),
        "additions": list(_additions(task)),
    }
    check_names(request.ablate, ["all", *changes], "ablation")
    return [
        (f"{name}={value}", replace(request, overrides={**request.overrides, name: value}))
        for group, entries in changes.items()
        if {"all", group} & set(request.ablate)
        for name, value in entries
    ]


def _modalities(task: SentimentTask) -> list[tuple[str, Any]]:
    modalities = sorted({block.modality for block in task.cohort.blocks})
    return [("modalities", modality) for modality in modalities if len(modalities) > 1]


def _no_adaptation(task: SentimentTask) -> list[tuple[str, Any]]:
    """α is the rate of adaptation in the built-in methods. In a user's own, it may be anything."""
    having = {method for method, parameters in task.space.methods.items() if "alpha" in parameters}
    if not having & METHODS.keys():
        return []
    return [("alpha" if task.methods.keys() <= METHODS.keys() else "built-in.alpha", 0)]


def _additions(task: SentimentTask) -> Iterator[tuple[str, Any]]:
    """Each addition back at the paper's value, and the averaging down to one model."""
    settings, paper = task.cohort.settings, Settings.parse({})
    for name in ADDITIONS:
        applies = task.dataset in RELEASES or name not in ("system_utterance", "sister")
        if applies and getattr(settings, name) != getattr(paper, name):
            yield name, getattr(paper, name)
    if settings.top > 1:
        yield "top", 1
