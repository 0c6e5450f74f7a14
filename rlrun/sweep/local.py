"""Doing chunks on this machine's cores, and storing them."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.uses import RunningCode, current_uses, refuse_other_versions
from rlrun.provenance.watching import noting_imports
from rlrun.results.store import USES, Store
from rlrun.results.uses import Use, as_array
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.progress import Failure, Listener
from rlrun.sweep.workers import WorkerDied, can_fork, in_processes, in_threads
from rlrun.values import Array

_SECONDS_BEFORE_FORKING = 0.5


class _Computed(NamedTuple):
    arrays: Mapping[str, Array]
    uses: list[Use]


class LocalWork:
    """Does some chunks. A job that fails does not stop the others, but an error in storing stops everything."""

    def __init__(self, factory: ProblemFactory, store: Store, listener: Listener, keys: Collection[str]) -> None:
        """`keys` are those of all the sweep's jobs, whose chunks must have read the same files."""
        self._factory = factory
        self._store = store
        self._listener = listener
        self._keys = keys
        self._failed: set[str] = set()
        self._stored: set[tuple[str, str]] = set()  # the key and the name of each chunk
        self._running_code: dict[str, RunningCode] = {}
        self._agreed: set[Use] = set()  # with those of the chunks in the store

    def do(self, chunks: Sequence[Chunk], threads: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        """With 0 threads the work is done in the caller's, for a debugger."""
        # BLAS's own threads would compete with ours, and its sums would depend on their number.
        with threadpool_limits(1), noting_imports():
            if threads == 0:
                for chunk in chunks:
                    self._finish(chunk, self._do_one(chunk, halt=np.zeros(1, bool)))
                return
            compiled = [chunk for chunk in chunks if not chunk.job.cost.holds_gil]
            in_threads(self._do_one, compiled, threads, self._finish, should_stop)
            in_python = [chunk for chunk in chunks if chunk.job.cost.holds_gil]
            if in_python and not should_stop():
                self._do_holding_gil(in_python, threads, should_stop)

    def _do_holding_gil(self, chunks: Sequence[Chunk], cores: int, should_stop: Callable[[], bool]) -> None:
        """Threads cannot share such work, so it goes to forked processes."""
        if cores == 1 or len(chunks) == 1 or not can_fork():
            in_threads(self._do_one, chunks, 1, self._finish, should_stop)
            return
        # Begin in this process: short work then needs no other, and the others inherit what is compiled.
        deadline = time.monotonic() + _SECONDS_BEFORE_FORKING
        in_threads(self._do_one, chunks, 1, self._finish, lambda: time.monotonic() > deadline)
        in_processes(self._compute_in_a_fork, chunks, cores, self._receive, should_stop, is_wanted=self._is_wanted)

    def _is_wanted(self, chunk: Chunk) -> bool:
        return chunk.job.key not in self._failed and (chunk.job.key, chunk.name) not in self._stored

    def _do_one(self, chunk: Chunk, halt: Array) -> Failure | None:
        """In a worker's thread."""
        if halt[0] or not self._is_wanted(chunk):
            return None
        result = self._compute(chunk, halt)
        if halt[0]:
            return None
        return self._put(chunk, result)

    def _compute_in_a_fork(self, chunk: Chunk) -> _Computed | Failure:
        return self._compute(chunk, halt=np.zeros(1, bool))

    def _receive(self, chunk: Chunk, result: _Computed | Failure | WorkerDied) -> None:
        if isinstance(result, WorkerDied):
            result = Failure(str(result))
        self._finish(chunk, self._put(chunk, result))

    def _compute(self, chunk: Chunk, halt: Array) -> _Computed | Failure:
        job = chunk.job
        try:
            arrays = chunk.compute(self._factory.problem(job), halt)
            if job.key not in self._running_code:
                self._running_code[job.key] = self._factory.digests.running_code(job)
            return _Computed(arrays, current_uses(self._running_code[job.key]))
        except Exception as error:
            return Failure.of(error)

    def _put(self, chunk: Chunk, result: _Computed | Failure) -> Failure | None:
        """Store a result, or return the reason why there is none to store."""
        if isinstance(result, Failure):
            return result
        arrays = dict(result.arrays)
        if not self._agreed.issuperset(result.uses):
            try:
                refuse_other_versions(result.uses, self._store, self._keys)
            except InputError as error:
                return Failure.of(error)
            self._agreed.update(result.uses)
        if result.uses and not chunk.inspects:  # an inspection repeats runs that are stored
            arrays[USES] = as_array(result.uses)
        self._store.put(chunk.job.key, chunk.name, arrays)
        self._stored.add((chunk.job.key, chunk.name))
        return None

    def _finish(self, chunk: Chunk, failure: Failure | None) -> None:
        """In the caller's thread."""
        if failure and chunk.job.key not in self._failed:
            self._failed.add(chunk.job.key)
            self._listener.fail(chunk.job.key, failure)
        if not self._is_wanted(chunk):
            self._listener.advance(chunk.size)
