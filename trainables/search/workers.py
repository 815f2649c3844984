"""The workers of a study. Ray takes seconds to start, so it starts when there is work for it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from trainables.core.request import Request
from trainables.core.task import Task, WorkerNeeds
from trainables.search.allocation import Allocation
from trainables.search.cluster import connected, may_have_a_gpu
from trainables.search.schedule import Schedule


class Workers:
    """Its methods import Ray, which a finished study need not wait for."""

    def __init__(self, request: Request) -> None:
        self._request, self._stack, self._started = request, ExitStack(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self) -> None:
        """Start or join Ray, and refuse a request that its machines cannot meet."""
        if not self._started:
            self._stack.enter_context(connected(self._request.address))
            self._started = True
            from trainables.search.resources import check_request

            check_request(self._request.gpus_per_trial, self._request.wait)

    def use_gpu(self) -> bool:
        asked = self._request.gpus_per_trial
        if asked == 0 or (asked is None and not may_have_a_gpu(self._request.address)):
            return False
        self.start()
        from trainables.search.resources import uses_gpu

        return uses_gpu(asked)

    def allocate(self, needs: WorkerNeeds, jobs: int) -> Allocation:
        """`jobs` is how many the study can run at once."""
        self.start()
        from trainables.search.resources import allocate

        return allocate(needs, jobs, self._request.gpus_per_trial, self._request.wait)

    def slots(self, allocation: Allocation) -> int:
        """Count the jobs that can run at once, on the machines that are there or promised."""
        from trainables.search.resources import live_nodes

        return max(allocation.slots(live_nodes()), allocation.promised, 1)

    def run(
        self,
        task: Task[Any],
        schedule: Schedule,
        allocation: Allocation,
        on_turn: Callable[[bool], None],
    ) -> None:
        from trainables.search.tuning import run_jobs

        run_jobs(task, schedule, allocation, self._request.wait, on_turn)
