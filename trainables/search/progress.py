"""One progress display for a whole study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from trainables.search.schedule import Schedule

LOG_EVERY = 60  # seconds between lines, when the output is no terminal


@contextmanager
def display(console: Console, schedule: Schedule) -> Iterator[Callable[[bool], None]]:
    """Yields the function that refreshes it, which takes whether any worker is alive."""
    progress = Progress(
        "{task.description}",
        BarColumn(12),
        TimeElapsedColumn(),
        "elapsed",
        TimeRemainingColumn(),
        "left",
        console=console,
        speed_estimate_period=3600,
        refresh_per_second=2,
    )
    bar, logged = progress.add_task(""), time.monotonic()

    def refresh(staffed: bool) -> None:
        nonlocal logged
        trials, all_trials, refits, all_refits = schedule.counts()
        done, total = schedule.work()
        progress.update(
            bar,
            description=f"{trials}/{all_trials} trials, {refits}/{all_refits} refits"
            + ("" if staffed else ", waiting for a worker"),
            completed=done,
            total=total,
        )
        if not console.is_terminal and time.monotonic() - logged > LOG_EVERY:
            console.print(progress.get_renderable())
            logged = time.monotonic()

    refresh(True)
    progress.reset(bar, completed=int(schedule.work()[0]))  # resumed work took no time
    with progress:
        yield refresh
        refresh(True)
