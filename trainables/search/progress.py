"""One progress display for a whole study."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn

from trainables.core.durations import in_words
from trainables.search.pacing import Deadline
from trainables.search.schedule import Schedule

LOG_EVERY = 60  # seconds between lines, when the output is no terminal
MEASURED = 0.15  # the share of the work after which its pace is worth telling


@contextmanager
def display(
    console: Console, schedule: Schedule, deadline: Deadline | None, is_forecast: bool
) -> Iterator[Callable[[bool], None]]:
    """Yield the function that refreshes it, which takes whether any worker is at hand.

    Unless the study's time `is_forecast` already, it says what to expect once it has a measure.
    """
    progress = Progress(
        "{task.description}",
        BarColumn(20),
        TimeElapsedColumn(),
        "{task.fields[outlook]}",
        console=console,
        refresh_per_second=2,
    )
    bar, resumed = progress.add_task("", outlook=""), schedule.work()[0]
    began = logged = time.monotonic()
    seen, end, has_said = resumed, 0.0, is_forecast or bool(deadline)

    def refresh(staffed: bool) -> None:
        """The estimate counts down between results: a refit can take an hour."""
        nonlocal began, logged, seen, end, has_said
        now, (done, total) = time.monotonic(), schedule.work()
        if not staffed and done == resumed:
            began = now  # the workers' start says nothing of their pace
        if deadline and not schedule.finished:
            end = deadline.end
        elif deadline:
            end = now
        elif done > seen:
            seen, end = done, now + (now - began) * (total - done) / (done - resumed)
        if not has_said and done - resumed >= MEASURED * (total - resumed) > 0:
            console.print(f"Expect roughly {in_words(end - now)} more of training.")
            has_said = True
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

    refresh(False)
    with progress:
        yield refresh
        refresh(True)
