"""Chunks of work, and the threads that do them."""

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.experiment.part import Part
from rlrun.problem import Problem
from rlrun.results.store import Shelf, Store, chunk_name, chunk_of, detail_name
from rlrun.seeds import Run
from rlrun.values import Array

_CHUNK_POINTS = 2_000_000  # settings × curve points, which a thread holds in memory a few times over


class Chunk(NamedTuple):
    job: str
    name: str
    settings: Array
    seed: int
    runs: range
    fresh: bool = False
    inspects: bool = False

    @property
    def size(self) -> int:
        return len(self.settings) * (1 if self.inspects else len(self.runs))

    def compute(self, problem: Problem, halt: Array) -> Mapping[str, Array]:
        if self.inspects:
            return problem.inspect(self.settings[0], len(self.runs), halt)
        runs = [Run(self.seed, number, self.fresh) for number in self.runs]
        return chunk_of(self.settings, problem.metrics, problem.run(self.settings, runs, halt))


def missing_runs(part: Part, settings: Array, store: Store, fresh: bool = False) -> list[Chunk]:
    shelf, chunks = Shelf(store, part.record, fresh), []
    size = max(1, min(part.settings_per_chunk, _CHUNK_POINTS // part.points))
    for block in shelf.blocks:
        wanted = settings[shelf.lacks(block, settings)]
        for first in range(0, len(wanted), size):
            some = wanted[first : first + size]
            chunk = Chunk(shelf.job, chunk_name(block, fresh, some), some, part.job.values["seed"], block, fresh)
            chunks.append((first, chunk))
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
    record = part.record
    names, held = [detail_name(record, setting) for setting in settings], store.names(record.key)
    return [
        Chunk(record.key, name, setting[None], part.job.values["seed"], range(record.runs), inspects=True)
        for name, setting in zip(names, settings, strict=True)
        if name not in held
    ]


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
    problems: Mapping[str, Problem],
    store: Store,
    threads: int,
    advance: Callable[[int], object],
) -> dict[str, Exception]:
    """Store each chunk, and return the error of each job that failed. With 0 threads, work in this one, for a debugger.

    An error in storing, such as a full disk, is no job's fault. It stops everything.
    """
    failures: dict[str, Exception] = {}

    def work(chunk: Chunk, halt: Array) -> None:
        try:
            arrays = {} if chunk.job in failures else chunk.compute(problems[chunk.job], halt)
        except Exception as error:
            failures.setdefault(chunk.job, error)
            return
        if arrays and not halt[0]:
            store.put(chunk.job, chunk.name, arrays)

    # BLAS's own threads would compete with ours, and its sums would depend on their number.
    with threadpool_limits(1):
        if threads:
            _in_threads(work, iter(chunks), threads, advance)
        for chunk in () if threads else chunks:
            work(chunk, np.zeros(1, bool))
            advance(chunk.size)
    return failures


def _in_threads(
    work: Callable[[Chunk, Array], None], chunks: Iterator[Chunk], threads: int, advance: Callable[[int], object]
) -> None:
    pool = ThreadPoolExecutor(threads)
    active: dict[Future[None], tuple[Chunk, Array]] = {}
    try:
        while True:
            while len(active) < 2 * threads and (chunk := next(chunks, None)):
                halt = np.zeros(1, bool)
                active[pool.submit(work, chunk, halt)] = chunk, halt
            if not active:
                return
            # The timeout lets Ctrl-C through, whichever thread the system gave it to.
            for future in wait(active, timeout=0.2, return_when=FIRST_COMPLETED).done:
                future.result()
                advance(active.pop(future)[0].size)
    finally:
        for _, halt in active.values():
            halt[0] = True
        pool.shutdown(wait=False, cancel_futures=True)


def describe_failure(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
