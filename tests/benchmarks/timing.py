"""rlrun's side of each benchmark: the chunks and threads of a real command, without its files and plots."""

import time

import numpy as np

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


def engine_run(part, threads, metric):
    """The areas, as settings × runs. Sampling the trajectories is part of the work."""
    store = Store(None)
    chunks = split_last_chunks(missing_work([part.job], store), threads)
    with Progress("Learning", 0, print, has_bar=False) as progress:
        Threads(part.factory, store, threads).do(chunks, progress)
    assert not progress.failures, progress.failures
    return ChunkIndex(store, part.job).by_run(part.settings, f"{metric}.auc")
