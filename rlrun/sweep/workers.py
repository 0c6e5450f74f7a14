"""Doing many pieces of work at once: in threads, or in forked processes where the work holds the GIL.

The GIL is the lock that lets only one thread at a time run Python. Compiled code lets go of it.
"""

import ctypes
import math
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import connection
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from rlrun.values import Array

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_POLL_SECONDS = 0.2  # a wait with no timeout would miss a Ctrl-C that the system gave to another thread
_THREAD_NAME = "rlrun-worker"
_PR_SET_PDEATHSIG = 1  # Linux's request for a signal when the parent process dies
_FORK_BREAKS = ("jax", "tensorflow")  # a forked process would wait for their threads, which it lacks


class WorkerDied(RuntimeError):
    """A process ended in the middle of its work."""


def usable_cores() -> int:
    """Return how many cores this process may use, within its affinity, its Slurm allocation and its container."""
    counts = [os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        counts.append(len(os.sched_getaffinity(0)))
    with suppress(KeyError, ValueError):
        counts.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        counts.append(math.ceil(int(quota) / int(period)))
    return max(1, min(counts))


def in_threads(
    work: Callable[[Piece, Array], Result],
    pieces: Sequence[Piece],
    threads: int,
    finish: Callable[[Piece, Result], object],
    should_stop: Callable[[], bool],
) -> None:
    """Call `work(piece, halt)` for each piece in some threads, and pass each result to `finish` in this thread.

    Once `should_stop`, no more is begun, and `halt[0]` tells the work in progress to give up. That still gets `finish`.
    """
    pool = ThreadPoolExecutor(threads, _THREAD_NAME)
    halt = np.zeros(1, bool)
    waiting = deque(pieces)
    active: dict[Future[Result], Piece] = {}
    try:
        while waiting or active:
            while waiting and len(active) < 2 * threads:  # so that each thread finds its next piece ready
                piece = waiting.popleft()
                active[pool.submit(work, piece, halt)] = piece
            for future in wait(active, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                finish(active.pop(future), future.result())
            if should_stop():
                waiting.clear()
                halt[0] = True
    finally:
        halt[0] = True
        pool.shutdown(wait=not active, cancel_futures=True)  # after Ctrl-C, do not wait for a thread that compiles


def can_fork() -> bool:
    """Whether it is safe to fork now. Only a fork sees all that this process does, such as a notebook's environment."""
    if sys.platform != "linux" or any(name in sys.modules for name in _FORK_BREAKS):
        return False
    if multiprocessing.current_process().daemon:  # such as a Pool's worker, which may have no children
        return False
    # Other work in this process may hold a lock, which a fork would never see released.
    if threading.current_thread() is not threading.main_thread():
        return False
    return not any(thread.name.startswith(_THREAD_NAME) for thread in threading.enumerate())


def in_processes(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    processes: int,
    finish: Callable[[Piece, Result | WorkerDied], object],
    should_stop: Callable[[], bool],
    is_wanted: Callable[[Piece], bool],
) -> None:
    """Call `work` for each piece that is still wanted in some forked processes, and pass each result to `finish` here.

    A process that dies fails only the piece that it had. With ProcessPoolExecutor it would fail them all.
    """
    waiting = deque(range(len(pieces)))
    idle: list[_Worker[Piece, Result]] = []
    busy: dict[_Worker[Piece, Result], Piece] = {}
    try:
        while (waiting or busy) and not should_stop():
            while waiting and len(busy) < processes:
                index = waiting.popleft()
                if is_wanted(pieces[index]):
                    worker = idle.pop() if idle else _Worker(work, pieces)
                    busy[worker] = pieces[index]
                    worker.pipe.send(index)
            if not busy:
                return
            ready = connection.wait([worker.pipe for worker in busy], _POLL_SECONDS)
            for worker in [one for one in busy if one.pipe in ready]:
                result = worker.receive()
                if not isinstance(result, WorkerDied):
                    idle.append(worker)
                finish(busy.pop(worker), result)
    finally:
        for worker in [*idle, *busy]:
            worker.end()


class _Worker(Generic[Piece, Result]):
    """A forked process. It has the pieces already, so it is sent only the index of each one to do."""

    def __init__(self, work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, pieces, other_end, os.getpid()))
        with other_end, warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about idle threads
            self._process.start()

    def receive(self) -> Result | WorkerDied:
        """Return the result of the piece that it was sent."""
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            self.end()
        status = self._process.exitcode or 0
        if status < 0:
            return WorkerDied(f"its process was ended by signal {-status} ({signal.strsignal(-status)})")
        return WorkerDied(f"its process exited with {status}")

    def end(self) -> None:
        """Kill the process, if it still runs."""
        self._process.kill()
        self._process.join()
        self.pipe.close()


def _serve(work: Callable[[Piece], object], pieces: Sequence[Piece], pipe: connection.Connection, parent: int) -> None:
    """The whole life of a forked process."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # die with the parent, however it ends
    if os.getppid() != parent:  # it has ended already
        return
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):  # such as Ctrl-C, or a cluster's warning: the parent acts on those
            signal.signal(number, signal.SIG_IGN)
    while True:
        result = work(pieces[pipe.recv()])
        if sys.stdout:  # what the work printed would be lost when this process is killed
            sys.stdout.flush()
        pipe.send(result)
