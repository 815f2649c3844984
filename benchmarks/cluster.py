"""How busy a default GPU study keeps 32 cards. They are logical ones, and its jobs only sleep."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.driver import SQLITE, Instant, driven
from benchmarks.inputs import Options
from benchmarks.measure import Measured, Row, command, scratch_folder
from trainables.core.arrays import Arrays
from trainables.core.pieces import NOTHING_MADE, Made, Piece
from trainables.core.request import Request
from trainables.core.trials import Curve, Outcome, Search, Trial
from trainables.people.pieces import Configs
from trainables.people.refit import Refit

CARDS = 32
FIT, SCORING, REFIT = 20, 2, 10  # seconds of each kind of job


class Sleeping(Instant):
    def make(self, piece: Piece, device: str) -> Arrays:
        if piece.work:
            _sleep(FIT)
        return super().make(piece, device)

    def evaluate(
        self,
        search: Search,
        configs: Configs,
        earlier: list[Curve],
        device: str,
        made: Made = NOTHING_MADE,
    ) -> list[Outcome]:
        _sleep(SCORING)
        return super().evaluate(search, configs, earlier, device, made)

    def refit(
        self, search: Search, chosen: Sequence[Trial], part: int, device: str, made: Made
    ) -> Refit:
        _sleep(REFIT)
        return super().refit(search, chosen, part, device, made)


def _sleep(seconds: float) -> None:
    start = time.time()
    time.sleep(seconds)
    with Path("busy.txt").open("a") as busy:
        busy.write(f"{os.getpid()} {start} {time.time()}\n")


def run(options: Options) -> Iterator[Row]:
    with scratch_folder() as folder:
        spent, _ = command(folder, "benchmarks.cluster")
        workers, starts, ends = np.loadtxt(folder / "busy.txt").T
    seconds = ends.max() - starts.min()
    busy = 100 * (ends - starts).sum() / (CARDS * seconds)
    how = f"{len(starts)} jobs in {seconds:.0f} s, on {len(set(workers))} workers"
    work = f"{CARDS} logical cards, from the first job to the last"
    yield Row(work, "% busy", Measured(busy, spent.memory, how=how))


if __name__ == "__main__":
    os.environ["RAY_OVERRIDE_RESOURCES"] = json.dumps({"CPU": CARDS, "GPU": CARDS})
    # One worker a card, since each takes a third of a gigabyte of this one machine.
    driven(Sleeping, Request("demo", overrides={"personal": 0}, gpus_per_trial=1), SQLITE)
