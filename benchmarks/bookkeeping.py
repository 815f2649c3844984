"""A 10,000-trial study whose trials cost nothing, its report, and predictions from its model."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import psutil
from rich.console import Console

from benchmarks.timing import Row, seconds
from trainables.request import Request
from trainables.search.cluster import connected
from trainables.search.task import Budget, Curve, Demand, Outcome, Search
from trainables.sentiment.demo import demo_corpus
from trainables.sentiment.setup import prepare
from trainables.sentiment.task import SentimentTask

TRIALS = 1667  # in each of six searches


class Instant(SentimentTask):
    """Scores are noise, so that only the driver and the report are timed."""

    def default_budget(self, gpu: bool) -> Budget:
        return Budget(TRIALS, wave=64)

    def demand(self) -> Demand:
        return replace(super().demand(), cpu_pack=64)

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        rng, rows = np.random.default_rng(), self.cohort.rows_of(self.training_users(search.fold))
        curves = [{steps: rng.random() for steps in config["steps"]} for config in configs]
        noise = rng.random((2, len(rows)), "f4")
        return [
            Outcome("complete", max(c.values()), c, {"steps": 10}, predictions=noise)
            for c in curves
        ]


def _watch_memory(journal: Path, over: Event) -> list[Row]:
    driver = psutil.Process()
    rows: list[Row] = []
    marks = [1000, 9900]
    while marks and not over.wait(2):
        if journal.exists() and journal.read_bytes().count(b"\n") >= marks[0]:
            with suppress(psutil.NoSuchProcess, StopIteration):  # between workers: look again
                worker = next(
                    p for p in driver.children(True) if "Trainable" in " ".join(p.cmdline())
                )
                sizes = {
                    "the driver": driver.memory_info().rss,
                    "a worker": worker.memory_info().rss,
                }
                when = f"after about {marks.pop(0):,} trials"
                rows += [Row(f"{name}, {when}", size / 1e9, "GB") for name, size in sizes.items()]
    return rows


def run(data: Path) -> Iterator[Row]:
    request = Request("demo", methods=["metadacnn"])
    with tempfile.TemporaryDirectory() as scratch:

        def command(*arguments: str) -> float:
            line = [sys.executable, "-m", *arguments]
            return seconds(
                lambda: subprocess.run(line, cwd=scratch, check=True, capture_output=True)
            )

        with connected(None):
            from trainables.search.driver import drive

            task, uri = Instant(**vars(prepare(request))), f"sqlite:///{scratch}/mlflow.db"
            with ThreadPoolExecutor(1) as watcher, ExitStack() as stack:
                stack.callback((over := Event()).set)
                memory = watcher.submit(_watch_memory, Path(scratch, "optuna.journal"), over)
                spent = seconds(
                    lambda: drive(task, request, Path(scratch), uri, Console(quiet=True))
                )
        yield from memory.result()
        yield Row("the driver, over 10,002 trials", 6 * TRIALS / spent, "trials/s")
        yield Row("analysis.report of them", command("analysis.report"), "s")
        for rows in (1, 100_000):
            demo_corpus(100, 1000).inputs[:rows].to_csv(Path(scratch, "new.csv"), index=False)
            yield Row(
                f"trainables.predict, {rows:,} rows",
                command("trainables.predict", "model", "new.csv"),
                "s",
            )
        yield Row("trainables.study --help", command("trainables.study", "--help"), "s")
