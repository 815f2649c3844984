"""From a request to a task, through the module of the data set that it names."""

import importlib
from collections.abc import Callable
from typing import Any

from trainables.core.request import Request
from trainables.core.task import Task
from trainables.datasets.catalogue import find_dataset


def prepare(request: Request, has_gpu: Callable[[], bool] = lambda: False) -> Task[Any]:
    """Only this data set's module is imported, since each task's libraries take seconds.

    `has_gpu` starts Ray, so it is called only where the default space depends on it.
    """
    dataset = find_dataset(request)
    module = importlib.import_module(f"trainables.datasets.{dataset.module}")
    task: Task[Any] = module.prepare(request, dataset.name, has_gpu)
    return task
