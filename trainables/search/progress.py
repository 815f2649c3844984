"""One progress display for a whole study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from trainables.search.schedule import Schedule

LOG_EVERY = 60  # seconds between lines, when the output is no terminal


@contextmanager
def display(console: Console, schedule: Schedule) -> Iterator[Callable[[bool], None]]:
    """Yield the function that refreshes it, which takes whether any worker is alive."""
    progress = Progress(
        "{task.description}",
        BarColumn(20),
        TimeElapsedColumn(),
        "{task.fields[outlook]}",
        console=console,
        refresh_per_second=2,
    )
    bar, (resumed, total) = progress.add_task("", outlook=""), schedule.work()
    began = logged = time.monotonic()
    seen, end = resumed, 0.0

    def refresh(staffed: bool) -> None:
        """The estimate counts down between results: a refit can take an hour."""
        nonlocal logged, seen, end
        now, done = time.monotonic(), schedule.work()[0]
        if done > seen:
            seen, end = done, now + (now - began) * (total - done) / (done - resumed)
        outlook = f"about {timedelta(seconds=round(end - now))} left" if end > now else ""
        progress.update(
            bar,
            description="{}/{} trials, {}/{} refits".format(*schedule.counts()),
            completed=done,
            total=total,
            outlook=outlook if staffed else "waiting for a worker",
        )
        if not console.is_terminal and now - logged > LOG_EVERY:
            console.print(progress.get_renderable())
            logged = now

    refresh(True)
    with progress:
        yield refresh
        refresh(True)
