"""A 10,000-trial study whose trials cost nothing, which times the driver; then its report."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import psutil
import urllib3
from rich.console import Console

from benchmarks.inputs import Options, people_task
from benchmarks.measure import Measured, Row, command, scratch_folder
from trainables.core.arrays import Arrays
from trainables.core.pieces import NOTHING_MADE, Made, Piece
from trainables.core.request import Request
from trainables.core.space import Config
from trainables.core.task import WorkerNeeds
from trainables.core.trials import Budget, Curve, Outcome, Search
from trainables.people.pieces import Configs
from trainables.people.task import GPU_BUDGET, PeopleTask
from trainables.search.driver import drive
from trainables.search.workers import Workers

SEARCHES = 6
SQLITE = "sqlite:///mlflow.db"


class Instant(PeopleTask):
    """Waves and packs are as on a GPU. Scores are noise, so that only the bookkeeping is timed."""

    def default_budget(self, gpu: bool) -> Budget:
        return GPU_BUDGET

    def worker_needs(self) -> WorkerNeeds:
        needs = super().worker_needs()
        return replace(needs, cpu_pack=needs.gpu_pack)

    def make(self, piece: Piece, device: str) -> Arrays:
        return {"nothing": np.zeros(0)} if piece.work else super().make(piece, device)

    def evaluate(
        self,
        search: Search,
        configs: Configs,
        earlier: list[Curve],
        device: str,
        made: Made = NOTHING_MADE,
    ) -> list[Outcome]:
        rng, protocol = np.random.default_rng(), self.protocol
        rows = protocol.cohort.rows_of(protocol.training_users(search.fold))
        curves = [dict(zip(range(1, 7), rng.random(6).tolist(), strict=True)) for _ in configs]
        noise = rng.random((3, len(rows)), "f4")
        chosen: Config = {"steps": 6} if "steps" in configs[0] else {}
        return [Outcome("complete", c[6], c, chosen, predictions=noise) for c in curves]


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


def driven(kind: type[Instant], request: Request, uri: str) -> float:
    """Time a study of this `kind`, from a running Ray until MLflow has the last trial."""
    usual = people_task(request)
    task = kind(**{field.name: getattr(usual, field.name) for field in fields(usual)})
    with Workers(request) as workers:
        workers.start()
        start = time.perf_counter()
        if not drive(task, request, Path.cwd(), uri, Console(quiet=True), workers).run_id:
            sys.exit("MLflow did not record every trial")
        return time.perf_counter() - start


if __name__ == "__main__":
    asked = Request("demo", methods=["metadacnn"], trials=int(sys.argv[1]), gpus_per_trial=0)
    print(driven(Instant, asked, sys.argv[2]))
