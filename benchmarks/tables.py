"""A user's table of several shapes, on one core: reading it, and one trial of each method."""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.inputs import TABLE_ROLES, Options, people_task, ratings
from benchmarks.measure import Measured, Row, command, scratch_folder
from trainables.core.request import Request
from trainables.people.oversampling import oversample
from trainables.people.preprocessing.standard import StandardInputs
from trainables.search.waves import propose

DEFAULT = "personal-gp,trees,metadacnn,kernel-ridge"
# users, rows each, features; and the methods timed
SHAPES = {
    (28, 84, 1238): "all",
    (28, 84, 48): DEFAULT,
    (28, 840, 48): DEFAULT,
    (500, 84, 48): DEFAULT,
    (28, 84, 8000): DEFAULT,
}


def run(options: Options) -> Iterator[Row]:
    for shape, methods in SHAPES.items():
        name = "{:,} users × {:,} rows × {:,} features".format(*shape)
        with scratch_folder() as folder:
            ratings(*shape).to_csv(folder / "table.csv", index=False)
            spent, printed = command(folder, "benchmarks.tables", "table.csv", methods)
        for work, seconds in (line.split("\t") for line in printed.splitlines()):
            yield Row(f"{name}: {work}", "s", Measured(float(seconds)))
        yield Row(f"{name}: peak memory", "GB", Measured(spent.memory))


def _time(path: Path, methods: str) -> Iterator[tuple[str, float]]:
    """Yield each step's name, and the clock when it ended."""
    task = people_task(Request(str(path), methods=methods, **TABLE_ROLES))  # type: ignore[arg-type]
    yield "read and check", time.perf_counter()
    for inner in range(task.protocol.settings.inner_folds):
        task.splitter.inner("fold-1", inner, StandardInputs).training.once(oversample)
    yield "a search's splits", time.perf_counter()
    task.splitter.calibrator("fold-1", task.methods["trees"])
    yield "its personal terms", time.perf_counter()
    for search in task.searches()[: len(task.methods)]:
        configs = propose(task.space.methods[search.method], [], 5, "benchmark")[1:]
        task.evaluate(search, configs, [], "cpu")
        yield f"four {search.method} trials", time.perf_counter()


if __name__ == "__main__":
    torch.set_num_threads(1)
    before = time.perf_counter()
    for step, after in _time(Path(sys.argv[1]), sys.argv[2]):
        print(f"{step}\t{after - before}")
        before = after
