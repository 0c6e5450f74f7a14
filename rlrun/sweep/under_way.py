"""What the workers of one machine tell about their chunks as they go, and what an interruption does to those."""

import mmap
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rlrun.job import Job
from rlrun.results.labels import counted
from rlrun.sweep.checkpoints import Checkpoints, Stage
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.progress import Listener

_PATIENCE_SECONDS = 2  # with a thread that does not come to a halt, as in an endless loop of the user's
_POLL_SECONDS = 0.01


class UnderWay:
    """Chunks are known by their numbers. Any worker may `report` and `say`, and the caller's thread does the rest."""

    def __init__(self, chunks: Sequence[Chunk], listener: Listener) -> None:
        self._chunks = chunks
        self._listener = listener
        self._sizes = np.array([chunk.size for chunk in chunks], float)
        # The share that is done of each chunk. Forked processes write to the same memory.
        self._shares = np.frombuffer(mmap.mmap(-1, self._sizes.nbytes + 1), float, len(chunks))
        self._told_runs = 0.0
        self._finished: set[int] = set()
        self._checkpoints: dict[int, Checkpoints] = {}
        self._news: deque[str] = deque()
        self._told_news: set[str] = set()
        for job in {chunk.job.key: chunk.job for chunk in chunks if not chunk.fresh and not chunk.inspects}.values():
            if job.continues and why_not_saved(job):
                self.say(f"{job} starts again, and not from the end of its shorter runs, since {why_not_saved(job)}.")

    def report(self, number: int, share: float) -> None:
        """Note what share of a chunk is done."""
        self._shares[number] = share

    def say(self, text: str) -> None:
        """Have the user told something, once."""
        self._news.append(text)

    @contextmanager
    def watching(self, number: int, checkpoints: Checkpoints | None) -> Iterator[None]:
        """In a worker's thread, around a chunk's work: let `wait_for_saving` know of its checkpoints."""
        if checkpoints:
            self._checkpoints[number] = checkpoints
        try:
            yield
        finally:
            if checkpoints:
                checkpoints.stage = Stage.OTHER  # an error may have ended its work

    def finish(self, number: int) -> None:
        """Note that a chunk needs no more work."""
        self._finished.add(number)
        self._checkpoints.pop(number, None)
        self._shares[number] = 1.0

    def tell(self) -> None:
        """Pass on to the listener what has happened since the last call."""
        while self._news:
            text = self._news.popleft()
            if text not in self._told_news:
                self._told_news.add(text)
                self._listener.say(text)
        runs = float(self._sizes @ self._shares)
        if runs > self._told_runs:
            self._listener.advance(runs - self._told_runs)
            self._told_runs = runs

    def wait_for_saving(self) -> None:
        """Wait for threads that have been halted to save their runs."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            stages = {checkpoints.stage for checkpoints in list(self._checkpoints.values())}
            may_yet_save = Stage.LEARNING in stages and time.monotonic() < deadline
            if Stage.SAVING not in stages and not may_yet_save:
                return
            time.sleep(_POLL_SECONDS)

    def saved_and_lost(self) -> list[str]:
        """Return sentences on what has become of the runs that were under way."""
        sentences = []
        saved = sum(checkpoints.saved_on_halt for checkpoints in list(self._checkpoints.values()))
        if saved:
            sentences.append(f"The state of {counted(saved, 'unfinished run')} is saved.")
        lost: Counter[tuple[str, str]] = Counter()
        for number in np.flatnonzero(self._shares).tolist():
            job = self._chunks[number].job
            reason = why_not_saved(job)
            if reason and number not in self._finished:
                lost[job.unit, reason] += round(self._shares[number] * self._sizes[number] * job.cost.length)
        for (unit, reason), length in lost.items():
            if length:
                sentences.append(f"The work of {counted(length, unit)} is lost: a run cannot be saved when {reason}.")
        return sentences


def why_not_saved(job: Job) -> str | None:
    """Return the reason why a job's runs cannot be saved, or None if they can."""
    if job.uses_numpy:
        return "it uses engine=numpy"
    if job.cost.holds_gil:
        return "its environment is stepped in Python"
    return None
