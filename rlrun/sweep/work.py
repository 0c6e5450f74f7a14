"""Chunks of work, and doing them."""

import math
import os
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.files import is_installed
from rlrun.notices import collected_notices
from rlrun.problems.factory import Problems
from rlrun.provenance.sources import noting_imports
from rlrun.provenance.uses import Use, as_array, refuse_other_versions
from rlrun.results.store import NOTICES, USES, ChunkIndex, Store, chunk_name, chunk_of, detail_name
from rlrun.seeds import Run
from rlrun.sweep.part import Part
from rlrun.sweep.workers import WorkerDied, can_fork, in_processes, in_threads
from rlrun.training.problem import Problem
from rlrun.values import Array

_CHUNK_POINTS = 2_000_000  # settings × curve points, which a thread holds in memory a few times over
_SECONDS_BEFORE_FORKING = 0.5


class Chunk(NamedTuple):
    job: str
    name: str
    settings: Array
    seed: int
    runs: range
    fresh: bool = False
    inspects: bool = False
    holds_gil: bool = False

    @property
    def size(self) -> int:
        return len(self.settings) * (1 if self.inspects else len(self.runs))

    def compute(self, problem: Problem, halt: Array) -> Mapping[str, Array]:
        if self.inspects:
            return problem.inspect(self.settings[0], len(self.runs), halt)
        runs = [Run(self.seed, number, self.fresh) for number in self.runs]
        with collected_notices() as notices:
            arrays = chunk_of(self.settings, problem.metrics, problem.run(self.settings, runs, halt))
        if notices:
            arrays[NOTICES] = np.array(notices)
        return arrays


def missing_runs(part: Part, settings: Array, store: Store, fresh: bool = False) -> list[Chunk]:
    chunk_index, seed, chunks = ChunkIndex(store, part.record, fresh), part.job.values["seed"], []
    size = max(1, min(part.settings_per_chunk, _CHUNK_POINTS // part.points))
    for block in chunk_index.blocks:
        wanted = settings[chunk_index.lacks(block, settings)]
        for first in range(0, len(wanted), size):
            some = wanted[first : first + size]
            name = chunk_name(block, fresh, some)
            chunks.append((first, Chunk(chunk_index.job, name, some, seed, block, fresh, holds_gil=part.holds_gil)))
    # A setting's blocks follow one another, so that an interrupted sweep has whole settings to show.
    return [chunk for _, chunk in sorted(chunks, key=lambda pair: pair[0])]


def tapered(chunks: Sequence[Chunk], problems: Mapping[str, Problem], workers: int) -> list[Chunk]:
    """Cut the last chunks into pieces, so that all workers have work, and finish together."""
    pieces = list(chunks[: -workers or None])
    for chunk in chunks[len(pieces) :]:
        least = max(1, problems[chunk.job].settings_per_chunk // 10)
        if (count := min(workers, len(chunk.settings) // least)) < 2:
            pieces.append(chunk)
            continue
        for some in np.array_split(chunk.settings, count):
            pieces.append(chunk._replace(name=chunk_name(chunk.runs, chunk.fresh, some), settings=some))
    return pieces


def missing_details(part: Part, settings: Array, store: Store) -> list[Chunk]:
    record, seed = part.record, part.job.values["seed"]
    names, held = [detail_name(record, setting) for setting in settings], store.names(record.key)
    return [
        Chunk(record.key, name, setting[None], seed, range(record.runs), inspects=True, holds_gil=part.holds_gil)
        for name, setting in zip(names, settings, strict=True)
        if name not in held
    ]


def missing_chunks(chunks: Sequence[Chunk], store: Store) -> list[Chunk]:
    held = {job: set(store.names(job)) for job in {chunk.job for chunk in chunks}}
    return [chunk for chunk in chunks if chunk.name not in held[chunk.job]]


def usable_cores() -> int:
    """The cores of this process's affinity, Slurm allocation and container."""
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    with suppress(KeyError, ValueError):
        counts.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        counts.append(math.ceil(int(quota) / int(period)))
    return max(1, min(counts))


def do_chunks(
    chunks: Sequence[Chunk],
    problems: Problems,
    store: Store,
    threads: int,
    advance: Callable[[int], object],
    fail: Callable[[str, str], object] = lambda job, complaint: None,
    should_stop: Callable[[], bool] = lambda: False,
) -> dict[str, Exception]:
    """Store each chunk, and return the error of each job that failed. With 0 threads, work in this one, for a debugger.

    `advance` is told of runs that need no more work, and `fail` of each job's first error, as they happen.
    An error in storing, such as a full disk, is no job's fault. It stops everything.
    """
    work = _Work(problems, store, advance, fail)
    # BLAS's own threads would compete with ours, and its sums would depend on their number.
    with threadpool_limits(1), noting_imports():
        if threads == 0:
            for chunk in chunks:
                work.finish(chunk, work.do(chunk, np.zeros(1, bool)))
            return work.failures
        in_threads(work.do, [chunk for chunk in chunks if not chunk.holds_gil], threads, work.finish, should_stop)
        _do_holding_gil(work, [chunk for chunk in chunks if chunk.holds_gil], threads, should_stop)
    return work.failures


def _do_holding_gil(work: "_Work", chunks: Sequence[Chunk], cores: int, should_stop: Callable[[], bool]) -> None:
    """Begin in this process: short work then needs no other, and the others inherit what is compiled."""
    if not chunks or should_stop():
        return
    if cores == 1 or len(chunks) == 1 or not can_fork():
        in_threads(work.do, chunks, 1, work.finish, should_stop)
        return
    deadline = time.monotonic() + _SECONDS_BEFORE_FORKING
    in_threads(work.do, chunks, 1, work.finish, lambda: time.monotonic() > deadline)
    in_processes(work.compute_elsewhere, chunks, cores, work.receive, should_stop, is_wanted=work.lacks)


class _Computed(NamedTuple):
    arrays: Mapping[str, Array]
    uses: list[Use]


class _Work:
    """What is done with each chunk, and what came of it. `do` and `compute_elsewhere` are for the workers."""

    def __init__(
        self,
        problems: Problems,
        store: Store,
        advance: Callable[[int], object],
        fail: Callable[[str, str], object],
    ) -> None:
        self._problems, self._store, self._advance, self._fail = problems, store, advance, fail
        self.failures: dict[str, Exception] = {}
        self._stored: set[tuple[str, str]] = set()
        self._agreed: set[Use] = set()  # with those of the chunks in the store

    def lacks(self, chunk: Chunk) -> bool:
        return chunk.job not in self.failures and (chunk.job, chunk.name) not in self._stored

    def do(self, chunk: Chunk, halt: Array) -> Exception | None:
        if halt[0] or not self.lacks(chunk):
            return None
        try:
            computed = self._compute(chunk, halt)
        except Exception as error:
            return None if halt[0] else error
        return None if halt[0] else self._put(chunk, computed)

    def compute_elsewhere(self, chunk: Chunk) -> _Computed | Exception:
        try:
            return self._compute(chunk, np.zeros(1, bool))
        except Exception as error:  # a user's own exception may not survive pickling
            return InputError(str(error)) if isinstance(error, InputError) else _WorkerError(describe_failure(error))

    def receive(self, chunk: Chunk, result: _Computed | Exception) -> None:
        if isinstance(result, Exception):
            self.finish(chunk, result)
        else:
            self.finish(chunk, self._put(chunk, result))

    def finish(self, chunk: Chunk, error: Exception | None) -> None:
        if error and chunk.job not in self.failures:
            self.failures[chunk.job] = error
            self._fail(chunk.job, describe_failure(error))
        if not self.lacks(chunk):
            self._advance(chunk.size)

    def _compute(self, chunk: Chunk, halt: Array) -> _Computed:
        arrays = chunk.compute(self._problems[chunk.job], halt)
        return _Computed(arrays, self._problems.uses(chunk.job))

    def _put(self, chunk: Chunk, computed: _Computed) -> InputError | None:
        """Returns the reason if the chunk must not be stored."""
        arrays, uses = computed
        if not self._agreed.issuperset(uses):
            try:
                refuse_other_versions(uses, self._store, self._problems)
            except InputError as error:
                return error
            self._agreed.update(uses)
        if uses and not chunk.inspects:  # an inspection repeats runs that are stored
            arrays = {**arrays, USES: as_array(uses)}
        self._store.put(chunk.job, chunk.name, arrays)
        self._stored.add((chunk.job, chunk.name))
        return None


class _WorkerError(Exception):
    """An error in another process, already described."""


def describe_failure(error: BaseException) -> str:
    """With the last line of the user's code that it passed through."""
    if isinstance(error, InputError | _WorkerError | WorkerDied):
        return str(error)
    places = [
        f"{frame.f_code.co_filename}, line {line}: "
        for frame, line in traceback.walk_tb(error.__traceback__)
        if frame.f_code.co_filename != "<string>" and not is_installed(Path(frame.f_code.co_filename))
    ]
    return f"{''.join(places[-1:])}{type(error).__name__}: {error}"
