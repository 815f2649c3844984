"""A user's table at Hazumi's size, with ten times the users, and with ten times the rows each."""

import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch

from benchmarks.timing import Row, seconds
from trainables.request import Request
from trainables.search.waves import propose
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.setup import prepare

SIZES = ((28, 84), (280, 84), (28, 840))


def run(data: Path) -> Iterator[Row]:
    """Each size has a process of its own, so that its peak memory is its own."""
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for rows in pool.map(_measure, SIZES):
            yield from rows


def _measure(size: tuple[int, int]) -> list[Row]:
    torch.set_num_threads(1)
    corpus, name, tasks = demo_corpus(*size), "{} users × {} rows".format(*size), []
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "table.csv")
        corpus.inputs.assign(user=corpus.user, liked=corpus.rating >= 5).to_csv(path, index=False)
        request = Request(str(path), user="user", label="liked")
        rows = [
            Row(f"{name}: read and check", seconds(lambda: tasks.append(prepare(request))), "s")
        ]
    task = tasks[0]
    for search in task.searches()[: len(task.methods)]:
        configs = propose(task.space.methods[search.method], [], 2, "benchmark")[1:]
        spent = seconds(lambda: task.evaluate(search, configs, [], "cpu"))  # noqa: B023
        rows.append(Row(f"{name}: one {search.method} trial", spent, "s"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return [*rows, Row(f"{name}: peak memory", peak / 1e9, "GB")]
