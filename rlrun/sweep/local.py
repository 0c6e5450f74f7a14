"""Doing chunks on this machine's cores, and storing them."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rlrun.errors import InputError
from rlrun.job import Job
from rlrun.problems.factory import ProblemFactory
from rlrun.provenance.uses import RunningCode, current_uses, refuse_other_versions
from rlrun.provenance.watching import noting_imports
from rlrun.results.store import USES, Store
from rlrun.results.uses import Use, as_array
from rlrun.sweep.checkpoints import Checkpoints, saved_names
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.compute import Stored, compute
from rlrun.sweep.progress import Failure, Listener
from rlrun.sweep.under_way import UnderWay
from rlrun.sweep.workers import WorkerDied, can_fork, in_processes, in_threads
from rlrun.values import Array

_SECONDS_BEFORE_FORKING = 0.5


class _Computed(NamedTuple):
    stored: Stored
    uses: list[Use]


class LocalWork:
    """Does some chunks. A job that fails does not stop the others, but an error in storing stops everything."""

    def __init__(
        self, factory: ProblemFactory, store: Store, listener: Listener, keys: Collection[str], chunks: Sequence[Chunk]
    ) -> None:
        """`keys` are those of all the sweep's jobs, whose chunks must have read the same files."""
        self._factory = factory
        self._store = store
        self._listener = listener
        self._keys = keys
        self._chunks = chunks  # each is known by its number here
        self._under_way = UnderWay(chunks, listener)
        self._states = saved_names([chunk.job for chunk in chunks], store)
        self._failed: set[str] = set()
        self._stored: set[int] = set()
        self._running_code: dict[str, RunningCode] = {}
        self._agreed: set[Use] = set()  # with those of the chunks in the store

    def do(self, threads: int, should_stop: Callable[[], bool] = lambda: False) -> None:
        """With 0 threads the work is done in the caller's, for a debugger."""

        def look_around() -> bool:
            self._under_way.tell()
            return should_stop()

        try:
            # BLAS's own threads would compete with ours, and its sums would depend on their number.
            with threadpool_limits(1), noting_imports():
                self._do_all(threads, look_around)
            self._under_way.tell()
        except BaseException as error:  # such as Ctrl-C, or a cluster's signal. The threads have been halted
            self._under_way.wait_for_saving()
            if self._store.is_on_disk:
                for sentence in self._under_way.saved_and_lost():
                    error.add_note(sentence)
            raise

    def _do_all(self, threads: int, should_stop: Callable[[], bool]) -> None:
        numbers = range(len(self._chunks))
        if threads == 0:
            for number in numbers:
                self._finish(number, self._do_one(number, halt=np.zeros(1, bool)))
            return
        in_python = [number for number in numbers if self._chunks[number].job.cost.holds_gil]
        compiled = [number for number in numbers if not self._chunks[number].job.cost.holds_gil]
        in_threads(self._do_one, compiled, threads, self._finish, should_stop)
        if in_python and not should_stop():
            self._do_holding_gil(in_python, threads, should_stop)

    def _do_holding_gil(self, numbers: Sequence[int], cores: int, should_stop: Callable[[], bool]) -> None:
        """Threads cannot share such work, so it goes to forked processes."""
        if cores == 1 or len(numbers) == 1 or not can_fork():
            in_threads(self._do_one, numbers, 1, self._finish, should_stop)
            return
        # Begin in this process: short work then needs no other, and the others inherit what is compiled.
        deadline = time.monotonic() + _SECONDS_BEFORE_FORKING
        in_threads(self._do_one, numbers, 1, self._finish, lambda: time.monotonic() > deadline)
        in_processes(self._compute_in_a_fork, numbers, cores, self._receive, should_stop, is_wanted=self._is_wanted)

    def _is_wanted(self, number: int) -> bool:
        return self._chunks[number].job.key not in self._failed and number not in self._stored

    def _do_one(self, number: int, halt: Array) -> Failure | None:
        """In a worker's thread."""
        if halt[0] or not self._is_wanted(number):
            return None
        chunk = self._chunks[number]
        checkpoints = None
        if self._store.is_on_disk:
            uses = partial(self._uses_member, chunk.job)
            checkpoints = Checkpoints(chunk, self._store, self._states, uses, self._under_way.say)
        with self._under_way.watching(number, checkpoints):
            result = self._compute(number, halt, checkpoints)
        if halt[0]:
            return None
        failure = self._put(number, result)
        if checkpoints and not failure:
            checkpoints.remove_spent()
        return failure

    def _compute_in_a_fork(self, number: int) -> _Computed | Failure:
        return self._compute(number, halt=np.zeros(1, bool), checkpoints=None)

    def _receive(self, number: int, result: _Computed | Failure | WorkerDied) -> None:
        if isinstance(result, WorkerDied):
            result = Failure(str(result))
        self._finish(number, self._put(number, result))

    def _compute(self, number: int, halt: Array, checkpoints: Checkpoints | None) -> _Computed | Failure:
        chunk = self._chunks[number]
        try:
            report = partial(self._under_way.report, number)
            stored = compute(chunk, self._factory.problem(chunk.job), halt, checkpoints, report)
            return _Computed(stored, self._uses(chunk.job))
        except Exception as error:
            return Failure.of(error)

    def _uses(self, job: Job) -> list[Use]:
        if job.key not in self._running_code:
            self._running_code[job.key] = self._factory.digests.running_code(job)
        return current_uses(self._running_code[job.key])

    def _uses_member(self, job: Job) -> Mapping[str, Array]:
        uses = self._uses(job)
        return {USES: as_array(uses)} if uses else {}

    def _put(self, number: int, result: _Computed | Failure) -> Failure | None:
        """Store a result, or return the reason why there is none to store."""
        if isinstance(result, Failure):
            return result
        if not self._agreed.issuperset(result.uses):
            try:
                refuse_other_versions(result.uses, self._store, self._keys)
            except InputError as error:
                return Failure.of(error)
            self._agreed.update(result.uses)
        chunk = self._chunks[number]
        for name, arrays in result.stored.items():
            if result.uses and name == chunk.name and not chunk.inspects:  # a detail is of runs that are stored
                arrays = {**arrays, USES: as_array(result.uses)}
            self._store.put(chunk.job.key, name, arrays)
        self._stored.add(number)
        return None

    def _finish(self, number: int, failure: Failure | None) -> None:
        """In the caller's thread."""
        key = self._chunks[number].job.key
        if failure and key not in self._failed:
            self._failed.add(key)
            self._listener.fail(key, failure)
        if not self._is_wanted(number):
            self._under_way.finish(number)
