"""Which job comes next, and what to do with its result. Knows nothing of Ray."""

from collections import deque
from collections.abc import Callable
from typing import Any

from trainables.errors import StudyError
from trainables.search.folder import Folder
from trainables.search.jobs import Job, Pack, Refitting
from trainables.search.ledger import Ledger, open_journal
from trainables.search.task import Refit, Search, Task, Trial
from trainables.search.waves import propose, wave_around

CURVES_FOR_PRUNING = 64


class Schedule:
    """Every search advances wave by wave to its budget, and is then refitted."""

    def __init__(self, task: Task, folder: Folder, pack: int) -> None:
        self._task, self._folder, self._pack = task, folder, pack
        journal = open_journal(folder.path / "optuna.journal")
        self.ledgers = {
            search: Ledger(journal, folder, search, task.space.methods[search.method])
            for search in task.searches()
        }
        self.on_trial: Callable[[Search, Trial], None] = lambda search, trial: None
        self._costs = {search: task.costs(search) for search in self.ledgers}
        self._idle = deque(self.ledgers)  # searches whose next wave is yet to be proposed
        self._ready: deque[Job] = deque()
        self._early: dict[Search, dict[int, Trial]] = {search: {} for search in self.ledgers}
        self._refitted: dict[Search, float] = dict.fromkeys(self.ledgers, 0)  # the share stored
        self._whole: set[str] = set()  # refits that are known to be stored and undamaged
        for search, ledger in self.ledgers.items():
            if ledger.count == self.goal(search):
                self._refits_left(search, self._chosen(search))

    def goal(self, search: Search) -> int:
        """A space with nothing to search has one configuration."""
        searched = any(p.searched for p in self.ledgers[search].parameters.values())
        return self._folder.budget.trials if searched else 1

    @property
    def finished(self) -> bool:
        return min(self._refitted.values()) == 1

    def counts(self) -> tuple[int, int, int, int]:
        """Trials done and wanted, and refits done and wanted."""
        done = sum(ledger.count for ledger in self.ledgers.values())
        refitted = sum(share == 1 for share in self._refitted.values())
        return done, sum(map(self.goal, self.ledgers)), refitted, len(self.ledgers)

    def work(self) -> tuple[float, float]:
        """Done and in all, in the task's unit."""
        done = total = 0.0
        for search, (trial, refit) in self._costs.items():
            done += trial * self.ledgers[search].count + refit * self._refitted[search]
            total += trial * self.goal(search) + refit
        return done, total

    def next_job(self) -> Job | None:
        while not self._ready and self._idle:
            self._plan(self._idle.popleft())
        return self._ready.popleft() if self._ready else None

    def retry(self, job: Job) -> None:
        self._ready.appendleft(job)

    def absorb(self, job: Job, result: Any) -> None:
        ledger = self.ledgers[job.search]
        if isinstance(job, Refitting):
            self._folder.save(ledger.refit_name(job.chosen, job.part), result)
            self._refits_left(job.search, job.chosen)
            return
        early = self._early[job.search]
        early.update({trial.number: trial for trial in result if trial.number >= ledger.count})
        wave = self._wave(job.search)
        while trial := early.pop(ledger.count, None):
            ledger.append(trial)
            self.on_trial(job.search, trial)
        if ledger.count == wave.stop:
            self._idle.append(job.search)

    def refits(self) -> dict[Search, Refit]:
        refits = {}
        for search in self.ledgers:
            refits[search] = refit = Refit(self._chosen(search), {})
            for name in self._refit_names(search, refit.chosen):
                refit.arrays |= self._folder.load(name)
        return refits

    def _refit_names(self, search: Search, chosen: list[Trial]) -> list[str]:
        parts = range(self._task.refit_parts(search, chosen))
        return [self.ledgers[search].refit_name(chosen, part) for part in parts]

    def _refits_left(self, search: Search, chosen: list[Trial]) -> list[Refitting]:
        """Also notes how much of the refit is done."""
        names = self._refit_names(search, chosen)
        self._whole.update(filter(self._folder.is_whole, set(names) - self._whole))
        left = [part for part, name in enumerate(names) if name not in self._whole]
        self._refitted[search] = 1 - len(left) / max(len(names), 1)
        return [Refitting(search, chosen, part) for part in left]

    def _wave(self, search: Search) -> range:
        wave = wave_around(self.ledgers[search].count, self._folder.budget.wave)
        return range(wave.start, min(wave.stop, self.goal(search)))

    def _plan(self, search: Search) -> None:
        ledger = self.ledgers[search]
        if ledger.count == self.goal(search):
            self._ready.extend(self._refits_left(search, self._chosen(search)))
            return
        wave = self._wave(search)
        history = ledger.history()[: wave.start]
        configs = propose(ledger.parameters, history, len(wave), f"{self._task.seed} {search}")
        curves = [trial.intermediate_values for trial in history[-CURVES_FOR_PRUNING:]]
        for at in range(0, len(wave), self._pack):
            members = configs[at : at + self._pack]
            # A pack that was recorded in part runs again whole, so that it rounds as it did.
            if wave.start + at + len(members) > ledger.count:
                self._ready.append(Pack(search, wave.start + at, members, curves))

    def _chosen(self, search: Search) -> list[Trial]:
        ledger = self.ledgers[search]
        trials = ledger.trials()
        complete = [trial for trial in trials if trial.outcome.state == "complete"]
        if complete or not search.vital:
            return list(map(ledger.with_predictions, self._task.select(search, complete)))
        raise StudyError(f"every trial of {search} failed. The first: {trials[0].outcome.reason}")
