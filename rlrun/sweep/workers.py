"""Doing many pieces of work at once: in threads, or in processes where the work holds the GIL."""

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
from typing import Any, TypeVar

import numpy as np

from rlrun.values import Array

Piece = TypeVar("Piece")
Result = TypeVar("Result")

_POLL_SECONDS = 0.2  # a wait with no timeout would miss a Ctrl-C that the system gave to another thread
_THREAD_NAME = "rlrun-worker"
_PR_SET_PDEATHSIG = 1
_FORK_BREAKS = ("jax", "tensorflow")  # a forked process would wait for their threads, which it lacks


def usable_cores() -> int:
    """The cores of this process's affinity, Slurm allocation and container."""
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
    """`work` gets a flag that tells it to give up. `finish` is called in this thread, for all work that was begun."""
    pool, waiting = ThreadPoolExecutor(threads, _THREAD_NAME), deque(pieces)
    active: dict[Future[Result], tuple[Piece, Array]] = {}
    try:
        while waiting or active:
            while waiting and len(active) < 2 * threads:
                piece, halt = waiting.popleft(), np.zeros(1, bool)
                active[pool.submit(work, piece, halt)] = piece, halt
            for future in wait(active, timeout=_POLL_SECONDS, return_when=FIRST_COMPLETED).done:
                finish(active.pop(future)[0], future.result())
            if should_stop():
                waiting.clear()
                for _, halt in active.values():
                    halt[0] = True
    finally:
        for _, halt in active.values():
            halt[0] = True
        pool.shutdown(wait=not active, cancel_futures=True)  # after Ctrl-C, do not wait for a thread that compiles


def can_fork() -> bool:
    """Only a fork sees what this process does, such as an environment that a notebook defined or changed."""
    return (
        sys.platform == "linux"
        and not any(name in sys.modules for name in _FORK_BREAKS)
        and not multiprocessing.current_process().daemon  # such as a Pool's worker, which may have no children
        # Other work in this process may hold a lock, which a fork would never see released.
        and threading.current_thread() is threading.main_thread()
        and not any(thread.name.startswith(_THREAD_NAME) for thread in threading.enumerate())
    )


class WorkerDied(RuntimeError):
    """A process ended in the middle of its work."""


def in_processes(
    work: Callable[[Piece], Result],
    pieces: Sequence[Piece],
    processes: int,
    finish: Callable[[Piece, Result | WorkerDied], object],
    should_stop: Callable[[], bool],
    is_wanted: Callable[[Piece], bool],
) -> None:
    """Each result is pickled, and goes to `finish` in this process."""
    waiting = (index for index, piece in enumerate(pieces) if is_wanted(piece))
    idle: list[_Worker] = []
    busy: dict[Any, tuple[_Worker, Piece]] = {}  # by their pipes
    try:
        while not should_stop():
            while len(busy) < processes and (index := next(waiting, None)) is not None:
                worker = idle.pop() if idle else _Worker(lambda index: work(pieces[index]))
                busy[worker.pipe] = worker, pieces[index]
                worker.pipe.send(index)
            if not busy:
                return
            for pipe in connection.wait(list(busy), _POLL_SECONDS):
                worker, piece = busy[pipe]
                try:
                    result = worker.pipe.recv()
                    idle.append(worker)
                except (EOFError, OSError):
                    result = WorkerDied(f"its process {worker.end()}")
                del busy[pipe]
                finish(piece, result)
    finally:
        for worker in [*idle, *(worker for worker, _ in busy.values())]:
            worker.end()


class _Worker:
    """A forked process that answers each number sent to it."""

    def __init__(self, answer: Callable[[int], object]) -> None:
        context = multiprocessing.get_context("fork")
        self.pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(answer, other_end, os.getpid()))
        with other_end, warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # about idle threads
            self._process.start()

    def end(self) -> str:
        """Says how the process ended."""
        self._process.kill()
        self._process.join()
        self.pipe.close()
        status = self._process.exitcode or 0
        return f"was ended by signal {-status} ({signal.strsignal(-status)})" if status < 0 else f"exited with {status}"


def _serve(answer: Callable[[int], object], pipe: connection.Connection, parent: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)  # die with the parent, however it ends
    if os.getppid() != parent:
        return
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):  # such as Ctrl-C, or a cluster's warning: the parent acts on those
            signal.signal(number, signal.SIG_IGN)
    while True:
        result = answer(pipe.recv())
        if sys.stdout:  # what the work printed would be lost when this process is killed
            sys.stdout.flush()
        pipe.send(result)
