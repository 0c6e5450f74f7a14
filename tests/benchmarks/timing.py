"""rlrun's side of each benchmark: the chunks and threads of a real command, without its files and plots."""

import time

from rlrun.experiment.work import do_chunks, missing_runs, tapered
from rlrun.results.store import Shelf, Store


def timed(work, repeats=1):
    """The least wall time, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def engine_run(part, threads, metric):
    """The areas, as settings × runs. Sampling the trajectories is part of the work."""
    store, problems = Store(None), {part.record.key: part.problem}
    chunks = tapered(missing_runs(part, part.settings, store), problems, threads)
    for error in do_chunks(chunks, problems, store, threads, lambda size: None).values():
        raise error
    return Shelf(store, part.record).by_run(part.settings, f"{metric}.auc")
