"""A 10,000-trial study whose trials cost nothing, which times the driver; then its report."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import urllib3
from rich.console import Console

from benchmarks.inputs import Options
from benchmarks.measure import Measured, Row, command, scratch_folder
from trainables.request import Request
from trainables.search.cluster import connected
from trainables.search.task import Budget, Curve, Demand, Outcome, Search
from trainables.sentiment.setup import prepare
from trainables.sentiment.task import GPU_BUDGET, SentimentTask

SEARCHES = 6
SQLITE = "sqlite:///mlflow.db"


class Instant(SentimentTask):
    """Waves and packs as on a GPU. Scores are noise, so that only the bookkeeping is timed."""

    def default_budget(self, gpu: bool) -> Budget:
        return GPU_BUDGET

    def demand(self) -> Demand:
        demand = super().demand()
        return replace(demand, cpu_pack=demand.gpu_pack)

    def evaluate(
        self,
        search: Search,
        configs: Sequence[Mapping[str, Any]],
        earlier: list[Curve],
        device: str,
    ) -> list[Outcome]:
        rng, rows = np.random.default_rng(), self.cohort.rows_of(self.training_users(search.fold))
        curves = [dict(zip(range(1, 7), rng.random(6).tolist(), strict=True)) for _ in configs]
        noise = rng.random((2, len(rows)), "f4")
        return [Outcome("complete", c[6], c, {"steps": 6}, predictions=noise) for c in curves]


def run(options: Options) -> Iterator[Row]:
    for trials in (167,) if options.quick else (167, 1667):
        with scratch_folder() as folder:
            count = f"{SEARCHES * trials:,} trials"
            yield Row(f"The driver, over {count}", "trials/s", _rate(folder, trials, SQLITE))
            yield Row(f"analysis.report of {count}", "s", command(folder, "analysis.report")[0])
    with scratch_folder() as folder, _server(folder) as uri:
        work = f"The driver, over {SEARCHES * 167:,} trials, through an MLflow server's API"
        yield Row(work, "trials/s", _rate(folder, 167, uri))


def _rate(folder: Path, trials: int, uri: str) -> Measured:
    spent, printed = command(folder, "benchmarks.driver", trials, uri)
    return Measured(SEARCHES * trials / float(printed), spent.memory)


@contextmanager
def _server(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    server = psutil.Popen(
        [
            sys.executable,
            "-m",
            "mlflow",
            "server",
            f"--port={port}",
            "--workers=1",
            f"--backend-store-uri={SQLITE}",
        ],
        cwd=folder,
        env=os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        uri = f"http://127.0.0.1:{port}"
        urllib3.request(
            "GET", f"{uri}/health", retries=urllib3.Retry(60, backoff_factor=1, backoff_max=1)
        )
        yield uri
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def _seconds(trials: int, uri: str) -> float:
    """From a running Ray until MLflow has the last trial."""
    request = Request("demo", methods=["metadacnn"], trials=trials, gpus_per_trial=0)
    task = Instant(**vars(prepare(request)))
    with connected(None):
        from trainables.search.driver import drive

        start = time.perf_counter()
        if not drive(task, request, Path.cwd(), uri, Console(quiet=True)).run_id:
            sys.exit("MLflow did not record every trial")
        return time.perf_counter() - start


if __name__ == "__main__":
    print(_seconds(int(sys.argv[1]), sys.argv[2]))
