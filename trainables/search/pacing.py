"""`--time`: how many more trials each search can afford, once the ending is paid for.

The study goes by rounds, in which every search gets the same number of trials. A round's size
follows from the seconds that earlier trials took, and never from a score.
"""

import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from trainables.core.request import MOST_TRIALS
from trainables.core.task import Task
from trainables.core.trials import Search, Trial
from trainables.search.schedule import Schedule

GROWTH = 4  # of the budget in one round at the most, since its first trials tell little of the rest
SLACK = (1.1, 1.6)  # the least and the most by which a round outlasts its trials' own seconds
LARGER_FIT = 1.25  # a refit trains on more rows than a trial's fits do, and answers more questions
GRACE = 0.1  # of --time, after which training is stopped

# What follows training takes these times, in units of `_python_seconds`.
ENDING, A_SCORED_ROW, A_TRIAL = 240, 0.0033, 0.04


@dataclass(frozen=True)
class Deadline:
    seconds: float  # as --time has them
    started: float  # when the command did, by time.monotonic
    end: float  # of this study's share of them

    def left(self) -> float:
        return self.end - time.monotonic()

    @property
    def is_long_past(self) -> bool:
        return time.monotonic() > self.started + (1 + GRACE) * self.seconds


class Pacer:
    def __init__(
        self,
        task: Task[Any],
        schedule: Schedule,
        deadline: Deadline,
        most_trials: int | None,
        slots: Callable[[], int],
    ) -> None:
        self._task, self._schedule, self._deadline = task, schedule, deadline
        self._most, self._slots = most_trials or MOST_TRIALS, slots
        self._unit = _python_seconds()
        self._round: tuple[int, float] | None = None  # the budget before it, and when it began

    def next_round(self) -> int:
        """Return the largest budget that leaves time for the refits and the report."""
        now = self._schedule.folder.budget.trials
        trials = {search: ledger.trials() for search, ledger in self._schedule.ledgers.items()}
        since = self._round[0] if self._round else now // 2
        rates = {search: self._rate(search, own[since:] or own) for search, own in trials.items()}
        slack, slots = sum(SLACK) / 2, self._slots()
        if self._round:
            expected = _wall(self._trials_seconds(rates, since, now), slots)
            slack = min(max((time.monotonic() - self._round[1]) / expected, SLACK[0]), SLACK[1])

        budget, left = now, self._deadline.left()
        for more in range(now + 1, min(GROWTH * now, self._most) + 1):
            searching = self._trials_seconds(rates, now, more)
            refits = [self._refit_seconds(s, rates[s], own[0], more) for s, own in trials.items()]
            if slack * _wall(searching, slots) + _wall(refits, slots) + self._ending(more) > left:
                break
            if any(searching):
                budget = more
        self._round = now, time.monotonic()
        return budget

    def _rate(self, search: Search, trials: Sequence[Trial]) -> float:
        """Return the seconds for a unit of the task's work. Set-up counts in the first trial."""
        cost = self._schedule.costs[search]
        work = cost.trial * len(trials) + (cost.setup if trials[0].number == 0 else 0)
        return max(sum(trial.seconds for trial in trials), 1e-6) / work

    def _trials_seconds(self, rates: dict[Search, float], before: int, after: int) -> list[float]:
        """Return each search's seconds, as the budget goes from `before` to `after`."""
        schedule, seconds = self._schedule, []
        for search, rate in rates.items():
            start, end = (schedule.trials_under(search, budget) for budget in (before, after))
            work = schedule.work_of_trials(search, end) - schedule.work_of_trials(search, start)
            seconds.append(rate * work)
        return seconds

    def _refit_seconds(self, search: Search, rate: float, first: Trial, budget: int) -> float:
        cost = self._schedule.costs[search]
        preparing = max(self._rate(search, [first]) - rate, 0)
        voters: float = min(budget, cost.voters)
        if self._schedule.ledgers[search].count == 1:  # which cannot tell fitting from preparing
            voters = (1 + voters) / 2
        fits = cost.refit * voters / cost.voters
        return LARGER_FIT * (fits * rate + cost.fresh_fits * preparing)

    def _ending(self, budget: int) -> float:
        trials = budget * len(self._schedule.ledgers)
        return self._unit * (ENDING + A_SCORED_ROW * self._task.scored_rows() + A_TRIAL * trials)


def _wall(seconds: Sequence[float], slots: int) -> float:
    """Return how long the searches take side by side, if each keeps one worker busy."""
    return max(sum(seconds) / slots, *seconds, 1e-6)


def _python_seconds() -> float:
    """Time a loop, since drawing the report is mostly Python's own work."""
    return min(timeit.repeat("sum(len(str(k)) for k in range(200_000))", number=1, repeat=3))
