"""rlrun's side of each benchmark: the chunks and threads of a real command, without its files and plots."""

import time

import numpy as np

from rlrun.problems.factory import Problems
from rlrun.results.store import ChunkIndex, Store
from rlrun.sweep.work import do_chunks, missing_runs, tapered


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
    store, problems = Store(None), Problems(part.factory, {part.record.key: (part.job, part.record)})
    chunks = tapered(missing_runs(part, part.settings, store), problems, threads)
    for error in do_chunks(chunks, problems, store, threads, lambda size: None).values():
        raise error
    return ChunkIndex(store, part.record).by_run(part.settings, f"{metric}.auc")
