"""Which job comes next, and what to do with its result. Knows nothing of Ray."""

from collections import defaultdict, deque
from collections.abc import Callable
from typing import Any, NamedTuple

from trainables.core.folder import Folder
from trainables.core.task import SearchResult, Task
from trainables.core.trials import Search, Trial
from trainables.errors import StudyError
from trainables.search.backlog import Backlog
from trainables.search.jobs import Job, Making, Pack, Refitting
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

    def __init__(self, task: Task[Any], folder: Folder) -> None:
        self._task, self.folder = task, folder
        journal = open_journal(folder.path / "optuna.journal")
        self.ledgers = {
            search: Ledger(journal, folder, search, task.space.methods[search.method])
            for search in task.searches()
        }
        self.pack = 1  # the most trials in a job, which follows the workers
        self.on_trial: Callable[[Search, Trial], None] = lambda search, trial: None
        self.costs = {search: task.costs(search) for search in self.ledgers}
        self._backlog = Backlog(folder)
        self._next_round: Callable[[], int] | None = None  # see `go_by_rounds`
        self._round_start: dict[Search, int] = {}  # the trial with which its packs begin
        self._idle = deque(self.ledgers)  # searches whose next wave is yet to be proposed
        self._waiting: dict[Search, list[Search]] = {}  # by the search that they follow
        self._early: dict[Search, dict[int, Trial]] = {search: {} for search in self.ledgers}
        self._scored: list[Pack] = []  # whose pieces another search may still need
        self._in_pieces: dict[str, float] = defaultdict(float)  # work done, by method
        self._refitted: dict[Search, float] = {}  # the share that is stored
        self._choices: dict[Search, list[Trial]] = {}  # of the searches that have ended
        self._whole: set[str] = set()  # refits that are known to be stored and undamaged
        self._look_at_refits()

    def trials_under(self, search: Search, budget: int) -> int:
        """A space with nothing to search has one configuration, and a costly search a limit."""
        if not self._task.space.is_searched(search.method):
            return min(budget, 1)
        return min(budget, self._task.most_trials(search) or budget)

    def goal(self, search: Search) -> int:
        return max(self.trials_under(search, self.folder.budget.trials), self.ledgers[search].count)

    def jobs_at_once(self) -> int:
        """Count the jobs of a first wave, if its packs are as large as a GPU's can be."""
        packs, pieces = 0, set[str]()
        for search in self.ledgers:
            largest = self._task.largest_pack(search) or self._task.worker_needs().gpu_pack
            packs += -(-min(self.folder.budget.wave, self.goal(search)) // largest)
            pieces |= {piece.name for piece in self._task.pieces(search, [{}]) if piece.work}
        return max(packs, len(pieces))

    @property
    def is_searching(self) -> bool:
        return any(ledger.count < self.goal(search) for search, ledger in self.ledgers.items())

    @property
    def finished(self) -> bool:
        return not self._next_round and min(self._refitted.values()) == 1

    @property
    def has_jobs_to_come(self) -> bool:
        return self.is_searching or bool(self._next_round)

    def go_by_rounds(self, next_round: Callable[[], int]) -> None:
        """Whenever every search is at its budget, ask for a new one. Refit once that is no more."""
        self._next_round = next_round
        self._set_budget(max(1, *(ledger.count for ledger in self.ledgers.values())))

    def counts(self) -> Counts:
        done = sum(ledger.count for ledger in self.ledgers.values())
        refitted = sum(share == 1 for share in self._refitted.values())
        return Counts(done, sum(map(self.goal, self.ledgers)), refitted, len(self.ledgers))

    def work_of_trials(self, search: Search, count: int) -> float:
        """Return the work of a search's first `count` trials, in the task's unit."""
        cost, common = self.costs[search], min(count, self._common_trials)
        return cost.trial * (cost.share_if_common * common + count - common)

    def work(self) -> tuple[float, float]:
        """Return the work done and the work in all, in the task's unit."""
        recorded: dict[str, float] = defaultdict(float)
        done = total = 0.0
        for search, cost in self.costs.items():
            count = self.ledgers[search].count
            recorded[search.method] += self.work_of_trials(search, count)
            done += (cost.setup if count else 0) + cost.refit * self._refitted[search]
            total += cost.setup + self.work_of_trials(search, self.goal(search)) + cost.refit
        done += sum(max(own, self._in_pieces[method]) for method, own in recorded.items())
        return min(done, total), total

    def next_job(self) -> Job | None:
        if self._next_round and not self.is_searching:
            self._end_round(self._next_round())
        while not self._backlog and self._idle:
            self._plan(self._idle.popleft())
        return self._backlog.take() if self._backlog else None

    def retry(self, job: Job) -> None:
        self._backlog.put_back(job)

    def absorb(self, job: Job, result: Any) -> None:
        if isinstance(job, Making):
            self._backlog.store(job.piece, result)
            self._in_pieces[job.search.method] += job.piece.work
        elif isinstance(job, Refitting):
            self.folder.save(self.ledgers[job.search].refit_name(job.chosen, job.part), result)
            self._note_stored_refits(job.search, job.chosen)
        else:
            self._record(job.search, result)
            self._discard_used_pieces(job)

    def choices(self) -> list[str]:
        """Name every refit, which says what each search chose."""
        return [name for own in self.ledgers for name in self._refit_names(own, self._chosen(own))]

    def results(self) -> dict[Search, SearchResult[Any]]:
        results = {}
        for search, ledger in self.ledgers.items():
            chosen = self._chosen(search)
            stored = map(self.folder.load, self._refit_names(search, chosen))
            states = [trial.outcome.state for trial in ledger.trials()]
            results[search] = SearchResult(chosen, list(map(self._task.read_refit, stored)), states)
        return results

    def _record(self, search: Search, trials: list[Trial]) -> None:
        ledger, early, wave = self.ledgers[search], self._early[search], self._wave(search)
        early.update({trial.number: trial for trial in trials if trial.number >= ledger.count})
        while trial := early.pop(ledger.count, None):
            ledger.append(trial)
            self.on_trial(search, trial)
        if ledger.count == wave.stop:
            self._idle.append(search)
            self._idle.extend(self._waiting.pop(search, []))

    def _discard_used_pieces(self, pack: Pack) -> None:
        """Pieces are kept until every search of their method has recorded those trials."""
        method = pack.search.method
        least = min(own.count for search, own in self.ledgers.items() if search.method == method)
        packs, self._scored = [*self._scored, pack.without_arrays()], []
        for own in packs:
            if own.search.method == method and own.first + len(own.configs) <= least:
                self._backlog.discard(own.pieces)
            else:
                self._scored.append(own)
        if not self.is_searching:
            self._backlog.discard_the_rest()  # of a run that was killed

    def _end_round(self, trials: int) -> None:
        if trials > self.folder.budget.trials:
            self._set_budget(trials)
        else:
            self._next_round = None
            self._idle = deque(self.ledgers)
            self._look_at_refits()

    def _set_budget(self, trials: int) -> None:
        self.folder = self.folder.with_trials(trials)
        self._task.budget = self.folder.budget
        self._round_start = {search: ledger.count for search, ledger in self.ledgers.items()}
        self._idle, self._choices = deque(self.ledgers), {}
        self._refitted = dict.fromkeys(self.ledgers, 0)

    def _look_at_refits(self) -> None:
        self._in_pieces.clear()
        for search, ledger in self.ledgers.items():
            self._in_pieces[search.method] += self.work_of_trials(search, ledger.count)
            self._refitted[search] = 0
            if ledger.count == self.goal(search):
                self._note_stored_refits(search, self._chosen(search))

    def _refit_names(self, search: Search, chosen: list[Trial]) -> list[str]:
        parts = range(self._task.refit_parts(search, chosen))
        return [self.ledgers[search].refit_name(chosen, part) for part in parts]

    def _note_stored_refits(self, search: Search, chosen: list[Trial]) -> None:
        names = set(self._refit_names(search, chosen))
        self._whole.update(filter(self.folder.is_whole, names - self._whole))
        self._refitted[search] = len(names & self._whole) / len(names) if names else 1

    def _plan_refit(self, search: Search) -> None:
        chosen = self._chosen(search)
        self._note_stored_refits(search, chosen)
        for part, name in enumerate(self._refit_names(search, chosen)):
            if name not in self._whole:
                self._backlog.add(Refitting(search, chosen, part, self._task.pieces(search, [])))

    @property
    def _common_trials(self) -> int:
        """The searches of a method have whole waves in common."""
        common = self._task.common_trials
        return wave_around(common - 1, self.folder.budget.wave).stop if common else 0

    def _wave(self, search: Search) -> range:
        wave = wave_around(self.ledgers[search].count, self.folder.budget.wave)
        return range(wave.start, min(wave.stop, self.goal(search)))

    def _plan(self, search: Search) -> None:
        ledger = self.ledgers[search]
        if ledger.count == self.goal(search):
            if not self._next_round:
                self._plan_refit(search)
            return
        leader = self._task.follows(search)
        if leader and self.ledgers[leader].count < self.goal(leader):
            self._waiting.setdefault(leader, []).append(search)
            return
        wave = self._wave(search)
        history = ledger.history()[: wave.start]
        is_common = wave.start < self._common_trials
        seed = f"{self._task.seed} {search.method if is_common else search}"
        configs = propose(ledger.parameters, history, len(wave), seed, blind=is_common)
        if leader:
            configs = [self._chosen(leader)[0].config | config for config in configs]
        pack = min(self.pack, self._task.largest_pack(search) or self.pack)
        curves = [trial.intermediate_values for trial in history[-CURVES_FOR_PRUNING:]]
        for first in range(max(wave.start, self._round_start.get(search, 0)), wave.stop, pack):
            members = configs[first - wave.start :][:pack]
            # A pack that was recorded in part runs again whole, so that it rounds as it did.
            if first + len(members) > ledger.count:
                pieces = self._task.pieces(search, members)
                self._backlog.add(Pack(search, first, members, curves, pieces))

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
