"""Jobs wait here for a worker, and before that for the pieces that they need."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace

from trainables.core.arrays import Arrays
from trainables.core.folder import Folder
from trainables.core.pieces import Piece
from trainables.search.jobs import Job, Making, Pack, Refitting

LASTING, PASSING = "shared", "unfinished"  # folders among a study's arrays


class Backlog:
    """Each piece is made once and stored, so a study that is killed does not make it again."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._ready: deque[Job] = deque()
        self._blocked: list[Pack | Refitting] = []
        self._asked: set[str] = set()
        self._stored: set[str] = set()
        self._refused: set[str] = set()  # which raised. A job that needs one then finds out why

    def add(self, job: Pack | Refitting) -> None:
        for piece in job.pieces:
            if piece.name in self._asked:
                continue
            self._asked.add(piece.name)
            if self._folder.is_whole(_file(piece)):
                self._stored.add(piece.name)
            else:
                self._ready.append(Making(job.search, piece))
        if self._can_run(job):
            self._ready.append(job)
        else:
            self._blocked.append(job)

    def __bool__(self) -> bool:
        return bool(self._ready)

    def take(self) -> Job:
        job = self._ready.popleft()
        if isinstance(job, Making):
            return job
        stored = [piece for piece in job.pieces if piece.name in self._stored]
        return replace(job, made={piece.name: self._folder.load(_file(piece)) for piece in stored})

    def put_back(self, job: Job) -> None:
        self._ready.appendleft(job)

    def store(self, piece: Piece, arrays: Arrays) -> None:
        """No arrays mean that the piece raised."""
        if arrays:
            self._folder.save(_file(piece), arrays)
            self._stored.add(piece.name)
        else:
            self._refused.add(piece.name)
        freed = [job for job in self._blocked if self._can_run(job)]
        self._blocked = [job for job in self._blocked if not self._can_run(job)]
        self._ready.extendleft(reversed(freed))  # since more work waits for their results

    def discard(self, pieces: Sequence[Piece]) -> None:
        """Two packs may have the same configurations, so one may still need the other's."""
        jobs = [job for job in (*self._ready, *self._blocked) if not isinstance(job, Making)]
        needed = {piece.name for job in jobs for piece in job.pieces}
        for piece in pieces:
            if not piece.lasting and piece.name in self._stored and piece.name not in needed:
                self._folder.file(_file(piece)).unlink(missing_ok=True)
                self._asked.discard(piece.name)
                self._stored.discard(piece.name)

    def discard_the_rest(self) -> None:
        self._folder.remove(PASSING)

    def _can_run(self, job: Pack | Refitting) -> bool:
        return all(own.name in self._stored or own.name in self._refused for own in job.pieces)


def _file(piece: Piece) -> str:
    return f"{LASTING if piece.lasting else PASSING}/{piece.name}"
