"""rlrun's side of each benchmark: a whole `rlrun.run`, or only the chunks and threads of one."""

import io
import time
from contextlib import redirect_stderr

import numpy as np

import rlrun
from rlrun.results.store import ChunkIndex, Store
from rlrun.sweep.chunks import missing_work, split_last_chunks
from rlrun.sweep.progress import Progress
from rlrun.sweep.runner import Threads


def timed(work):
    """The wall time, and the result."""
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def medians(*works, rounds=3):
    """Each one's median wall time. They take turns, so that a busy spell of the machine slows them alike."""
    return np.median([[timed(work)[0] for work in works] for _ in range(rounds)], axis=0)


def quiet_run(**keys):
    """With no progress bar among the benchmark's tables."""
    with redirect_stderr(io.StringIO()):
        return rlrun.run(**keys)


def engine_run(part, threads, metric):
    """The areas, as settings × runs. Sampling the trajectories is part of the work."""
    store = Store(None)
    chunks = split_last_chunks(missing_work([part.job], store), threads)
    with Progress("Learning", 0, print, has_bar=False) as progress:
        Threads(part.factory, store, threads).do(chunks, progress)
    assert not progress.failures, progress.failures
    return ChunkIndex(store, part.job).by_run(part.settings, f"{metric}.auc")
