"""The one driver of sweeps: it does what the store lacks, and then reruns and inspects the winners."""

from collections.abc import Callable, Sequence
from typing import Protocol

from rlrun.job import CHOICES, Job
from rlrun.problems.factory import ProblemFactory
from rlrun.results.columns import varying_keys
from rlrun.results.dataset import Dataset
from rlrun.results.manifest import Manifest
from rlrun.results.store import Store
from rlrun.sweep.checkpoints import remove_spent_states
from rlrun.sweep.chunks import Chunk, missing_work, split_last_chunks
from rlrun.sweep.follow_ups import follow_ups
from rlrun.sweep.local import LocalWork
from rlrun.sweep.progress import Failure, Progress, Say


class Workers(Protocol):
    """Whoever does the chunks: this process, a launcher's shards, or a process with a folder's kept code."""

    count: int  # how many chunks they do at once

    def do(self, chunks: Sequence[Chunk], progress: Progress) -> None:
        """Return when each chunk is in the store, or `progress` has a failure for its job."""


class Threads:
    """The workers of this process."""

    def __init__(self, factory: ProblemFactory, store: Store, count: int) -> None:
        self.count = count
        self._factory = factory
        self._store = store

    def do(self, chunks: Sequence[Chunk], progress: Progress) -> None:
        keys = {chunk.job.key for chunk in chunks}
        threads = self.count
        if may_stop_in_a_debugger(chunks):
            threads = 0  # no thread is started, and this one does the work
        LocalWork(self._factory, self._store, progress, keys, chunks).do(threads)


class Runner:
    """Runs the jobs of a plan, and collects their failures."""

    def __init__(self, jobs: Sequence[Job], store: Store, workers: Workers, say: Say) -> None:
        self.missing = missing_work(jobs, store)
        self.failures: dict[str, Failure] = {}  # by the jobs' keys
        self._jobs = {job.key: job for job in jobs}
        self._naming_keys = [*CHOICES, *varying_keys(jobs)]
        self._store = store
        self._workers = workers
        self._say = say

    def run(self, current_manifest: Callable[[], Manifest]) -> None:
        """The winners are chosen among all the jobs of the manifest, which may have those of earlier commands too."""
        self._do(self.missing, "Learning")
        data = Dataset(current_manifest(), self._store)
        running = {key: job for key, job in self._jobs.items() if key not in self.failures}
        chunks = follow_ups(data, running)
        self._do(chunks, "Rerunning the best" if any(chunk.fresh for chunk in chunks) else "Inspecting the best")
        for job in running.values():
            remove_spent_states(job, self._store)

    def failure_lines(self) -> list[str]:
        """A line for each job that failed."""
        return [f"{self._name(key)}: {failure.message}" for key, failure in self.failures.items()]

    def _do(self, chunks: Sequence[Chunk], activity: str) -> None:
        if not chunks:
            return
        chunks = split_last_chunks(chunks, self._workers.count)
        runs = sum(chunk.size for chunk in chunks)
        # If there is just one job, its failure ends the command with a message, so it needs no earlier one.
        is_told_at_once = len(self._jobs) > 1 or not isinstance(self._workers, Threads)
        name_of = self._name if is_told_at_once else None
        with Progress(activity, runs, self._say, name_of, has_bar=not may_stop_in_a_debugger(chunks)) as progress:
            self._workers.do(chunks, progress)
        self.failures |= progress.failures

    def _name(self, key: str) -> str:
        """A job, by the keys that tell it from the others."""
        config = self._jobs[key].config
        return " ".join(f"{name}={config[name]}" for name in self._naming_keys if name in config)


def may_stop_in_a_debugger(chunks: Sequence[Chunk]) -> bool:
    """With engine=numpy the user may have set breakpoints, which need the main thread and a quiet terminal."""
    return any(chunk.job.uses_numpy for chunk in chunks)
