"""Clocks and memory gauges, and the rows that a benchmark reports."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier, Event
from typing import Any

import psutil
import torch

from trainables.core.names import counted
from trainables.errors import StudyError

Stepper = Callable[..., Callable[[], object]]  # sets up a trainer, and returns its step


@dataclass(frozen=True)
class Measured:
    value: float
    memory: float = 0  # GB at the peak, of all its processes
    card: float = 0  # GB at the peak, on the GPU
    how: str = ""

    def __str__(self) -> str:
        notes = [self.how] if self.how else []
        notes += [f"{self.memory:.1f} GB"] if self.memory else []
        notes += [f"{self.card:.1f} GB of GPU"] if self.card else []
        value = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{value} ({', '.join(notes)})" if notes else value


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    ours: Measured
    peer: Measured | None = None

    def __str__(self) -> str:
        line = f"{self.work}, {self.unit}: {self.ours}"
        if self.peer:
            ratio = self.ours.value / self.peer.value
            times_as_fast = 1 / ratio if self.unit == "s" else ratio
            line += f"\n    stock: {self.peer}\n    ratio: {times_as_fast:.1f}×"
        return line


@contextmanager
def peak_memory() -> Iterator[dict[str, float]]:
    """Watch this process's descendants, and the GPU. The dictionary is filled in on leaving."""
    peak, over = {"memory": 0.0, "card": 0.0}, Event()

    def watch() -> None:
        pause = 1.0
        while not over.wait(pause):
            sizes, start = [], time.thread_time()
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    sizes.append(_size(process))
            peak["memory"] = max(peak["memory"], sum(sizes) / 1e9)
            pause = max(1, 50 * (time.thread_time() - start))  # so that it takes 2% of a core
            if torch.cuda.is_available():
                free, total = torch.cuda.mem_get_info()
                peak["card"] = max(peak["card"], (total - free) / 1e9)

    with ThreadPoolExecutor(1) as watcher:
        watching = watcher.submit(watch)
        try:
            yield peak
        finally:
            over.set()
        watching.result()


def _size(process: psutil.Process) -> int:
    """Linux can share out the pages that processes have in common."""
    return int(process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss)


def command(folder: Path, *arguments: object, cached: bool = False) -> tuple[Measured, str]:
    """Time `python -m ...` from start to exit, and return what it prints too.

    Unless `cached`, it finds only the embeddings that earlier commands in `folder` made.
    """
    checkout = str(Path(__file__).parents[1])
    paths = os.pathsep.join(filter(None, [checkout, os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths}
    environment |= {} if cached else {"TRAINABLES_CACHE": str(folder / "cache")}
    for elsewhere in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
        environment.pop(elsewhere, None)
    line = [sys.executable, "-m", *map(str, arguments)]
    with peak_memory() as peak:
        start = time.perf_counter()
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise StudyError(f"{' '.join(line[2:])} failed:\n{done.stderr[-2000:]}")
    return Measured(seconds, peak["memory"], peak["card"]), done.stdout


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


def step_rates(
    stepper: Stepper, variants: Sequence[Sequence[Any]], processes: int, warm_up: int, steps: int
) -> Iterator[Measured]:
    """Measure each variant's steps a second, summed over processes that run together."""
    context, threads = multiprocessing.get_context("spawn"), max(cores() // processes, 1)
    how = counted(processes, "process", "processes")
    with context.Manager() as manager, ProcessPoolExecutor(processes, context) as pool:
        for arguments in variants:
            job = stepper, arguments, threads, warm_up, steps, manager.Barrier(processes)
            with peak_memory() as peak:
                running = [pool.submit(_run, *job) for _ in range(processes)]
                seconds = max(done.result() for done in running)
            yield Measured(processes * steps / seconds, peak["memory"], peak["card"], how)


def _run(
    stepper: Stepper,
    arguments: Sequence[Any],
    threads: int,
    warm_up: int,
    steps: int,
    together: Barrier,
) -> float:
    def take(count: int) -> float:
        for _ in range(count):
            step()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        return time.perf_counter()

    torch.set_num_threads(1 if torch.cuda.is_available() else threads)
    try:
        step = stepper(*arguments)
        take(warm_up)
    except BaseException:
        together.abort()
        raise
    together.wait()
    start = time.perf_counter()
    return take(steps) - start


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
