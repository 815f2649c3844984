"""Which job comes next, and what to do with its result. Knows nothing of Ray."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from trainables.core.folder import Folder
from trainables.core.task import SearchResult, Task
from trainables.core.trials import Search, Trial
from trainables.errors import StudyError
from trainables.search.jobs import Job, Pack, Refitting
from trainables.search.ledger import Ledger, open_journal
from trainables.search.waves import propose, wave_around

CURVES_FOR_PRUNING = 64


class Counts(NamedTuple):
    trials_done: int
    trials: int
    searches_done: int  # and refitted
    searches: int


class Schedule:
    """Every search advances wave by wave to its budget, and is then refitted."""

    def __init__(self, task: Task[Any], folder: Folder, pack: int) -> None:
        self._task, self._folder, self._pack = task, folder, pack
        journal = open_journal(folder.path / "optuna.journal")
        self.ledgers = {
            search: Ledger(journal, folder, search, task.space.methods[search.method])
            for search in task.searches()
        }
        self.on_trial: Callable[[Search, Trial], None] = lambda search, trial: None
        self._costs = {search: task.costs(search) for search in self.ledgers}
        self._idle = deque(self.ledgers)  # searches whose next wave is yet to be proposed
        self._waiting: dict[Search, list[Search]] = {}  # by the search that they follow
        self._ready: deque[Job] = deque()
        self._early: dict[Search, dict[int, Trial]] = {search: {} for search in self.ledgers}
        self._refitted: dict[Search, float] = dict.fromkeys(self.ledgers, 0)  # the share stored
        self._choices: dict[Search, list[Trial]] = {}  # of the searches that have ended
        self._whole: set[str] = set()  # refits that are known to be stored and undamaged
        for search, ledger in self.ledgers.items():
            if ledger.count == self.goal(search):
                self._note_stored_refits(search, self._chosen(search))

    def goal(self, search: Search) -> int:
        """A space with nothing to search has one configuration."""
        if not self._task.space.is_searched(search.method):
            return 1
        trials = self._folder.budget.trials
        return max(
            min(trials, self._task.most_trials(search) or trials), self.ledgers[search].count
        )

    @property
    def finished(self) -> bool:
        return min(self._refitted.values()) == 1

    def counts(self) -> Counts:
        done = sum(ledger.count for ledger in self.ledgers.values())
        refitted = sum(share == 1 for share in self._refitted.values())
        return Counts(done, sum(map(self.goal, self.ledgers)), refitted, len(self.ledgers))

    def work(self) -> tuple[float, float]:
        """Return the work done and the work in all, in the task's unit."""
        done = total = 0.0
        for search, cost in self._costs.items():
            done += cost.trial * self.ledgers[search].count + cost.refit * self._refitted[search]
            done += cost.setup if self.ledgers[search].count else 0
            total += cost.setup + cost.trial * self.goal(search) + cost.refit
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
            self._note_stored_refits(job.search, job.chosen)
            return
        early = self._early[job.search]
        early.update({trial.number: trial for trial in result if trial.number >= ledger.count})
        wave = self._wave(job.search)
        while trial := early.pop(ledger.count, None):
            ledger.append(trial)
            self.on_trial(job.search, trial)
        if ledger.count == wave.stop:
            self._idle.append(job.search)
            self._idle.extend(self._waiting.pop(job.search, []))

    def results(self) -> dict[Search, SearchResult[Any]]:
        results = {}
        for search, ledger in self.ledgers.items():
            chosen = self._chosen(search)
            stored = map(self._folder.load, self._refit_names(search, chosen))
            states = [trial.outcome.state for trial in ledger.trials()]
            results[search] = SearchResult(chosen, list(map(self._task.read_refit, stored)), states)
        return results

    def _refit_names(self, search: Search, chosen: list[Trial]) -> list[str]:
        parts = range(self._task.refit_parts(search, chosen))
        return [self.ledgers[search].refit_name(chosen, part) for part in parts]

    def _note_stored_refits(self, search: Search, chosen: list[Trial]) -> None:
        names = set(self._refit_names(search, chosen))
        self._whole.update(filter(self._folder.is_whole, names - self._whole))
        self._refitted[search] = len(names & self._whole) / len(names) if names else 1

    def _plan_refit(self, search: Search) -> None:
        chosen = self._chosen(search)
        self._note_stored_refits(search, chosen)
        for part, name in enumerate(self._refit_names(search, chosen)):
            if name not in self._whole:
                self._ready.append(Refitting(search, chosen, part))

    def _wave(self, search: Search) -> range:
        wave = wave_around(self.ledgers[search].count, self._folder.budget.wave)
        return range(wave.start, min(wave.stop, self.goal(search)))

    def _plan(self, search: Search) -> None:
        ledger = self.ledgers[search]
        if ledger.count == self.goal(search):
            self._plan_refit(search)
            return
        leader = self._task.follows(search)
        if leader and self.ledgers[leader].count < self.goal(leader):
            self._waiting.setdefault(leader, []).append(search)
            return
        wave = self._wave(search)
        history = ledger.history()[: wave.start]
        configs = propose(ledger.parameters, history, len(wave), f"{self._task.seed} {search}")
        if leader:
            configs = [self._chosen(leader)[0].config | config for config in configs]
        pack = min(self._pack, self._task.largest_pack(search) or self._pack)
        curves = [trial.intermediate_values for trial in history[-CURVES_FOR_PRUNING:]]
        for at in range(0, len(wave), pack):
            members = configs[at : at + pack]
            # A pack that was recorded in part runs again whole, so that it rounds as it did.
            if wave.start + at + len(members) > ledger.count:
                self._ready.append(Pack(search, wave.start + at, members, curves))

    def _chosen(self, search: Search) -> list[Trial]:
        if search not in self._choices:
            self._choices[search] = self._choose(search)
        return self._choices[search]

    def _choose(self, search: Search) -> list[Trial]:
        ledger = self.ledgers[search]
        trials = ledger.trials()
        complete = [trial for trial in trials if trial.outcome.state == "complete"]
        if complete or not search.required:
            return self._task.select(search, complete, ledger.with_predictions)
        raise StudyError(f"every trial of {search} failed. The first: {trials[0].outcome.reason}")
