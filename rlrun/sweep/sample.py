"""What a chunk of work costs, from doing a small part of it."""

import time
import tracemalloc
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from rlrun.modes import Mode
from rlrun.problems.factory import ProblemFactory
from rlrun.sweep.chunks import Chunk
from rlrun.training.control.problem import EVALUATIONS
from rlrun.training.problem import Problem
from rlrun.values import Array

_GROWTH = 4  # from one piece to the next
_SHORTEST = {"step": 200, "episode": 1}
_LEAST_SECONDS = 0.005  # a smaller difference is noise


class Piece(NamedTuple):
    length: int
    runs: int


class Sample:
    """Times ever larger pieces of a chunk: one run of growing length, and then more runs."""

    def __init__(self, factory: ProblemFactory, chunk: Chunk, stands_for: float) -> None:
        """It stands for so many chunks."""
        self.chunk = chunk
        self.job = chunk.job
        self.stands_for = stands_for
        self._factory = factory
        self._seconds: dict[Piece, float] = {}

    def take(self, halt: Array, share: float, most_seconds: float) -> None:
        """Stop at a piece that adds a `share` of the time that it stands for, or `most_seconds`."""
        pieces, before = list(self._pieces()), None
        self._time(pieces[0], halt)  # which compiles
        for piece in pieces:
            self._seconds[piece] = seconds = self._time(piece, halt)
            enough = share * self.seconds * self.stands_for
            if self.guesses_episodes:  # they change in length as an agent learns, so a whole run is worth much more
                enough *= 10
            if halt[0] or (before is not None and seconds - before > min(max(enough, _LEAST_SECONDS), most_seconds)):
                return
            before = seconds

    @property
    def guesses_episodes(self) -> bool:
        return self.job.unit == "episode" and max(self._seconds).length < self.job.cost.length

    @property
    def seconds(self) -> float:
        """Of the whole chunk."""
        last, runs = max(self._seconds), len(self.chunk.runs)
        if last.runs > 1:
            return _extended({one.runs: t for one, t in self._seconds.items() if one.length == last.length}, runs)
        return runs * _extended({one.length: t for one, t in self._seconds.items()}, self.job.cost.length)

    def working_bytes(self, halt: Array) -> float:
        """The most that the chunk holds at once. Its runs come one after another."""
        lengths = sorted({piece.length for piece in self._seconds})
        lengths = lengths[-1:] if lengths[-1] == self.job.cost.length else lengths[-2:]
        was_tracing, peaks = tracemalloc.is_tracing(), {}
        tracemalloc.start()
        try:
            for length in lengths:
                tracemalloc.reset_peak()
                held = tracemalloc.get_traced_memory()[0]
                self._time(Piece(length, 1), halt)
                peaks[length] = float(tracemalloc.get_traced_memory()[1] - held)
        finally:
            if not was_tracing:
                tracemalloc.stop()
        return _extended(peaks, self.job.cost.length)

    def _pieces(self) -> Iterator[Piece]:
        length, runs = self.job.cost.length, len(self.chunk.runs)
        shortest = max(_SHORTEST[self.job.unit], self.job.config["measure_every"])
        yield from (Piece(one, 1) for one in _growing(shortest, length))
        yield from (Piece(length, one) for one in _growing(2, runs) if one > 1)

    def _time(self, piece: Piece, halt: Array) -> float:
        problem, chunk = self._problem(piece.length), self.chunk._replace(runs=self.chunk.runs[: piece.runs])
        clock = (
            time.perf_counter if self.job.cost.holds_gil else time.thread_time
        )  # an environment may wait for something
        start = clock()
        chunk.compute(problem, halt)
        return clock() - start

    def _problem(self, length: int) -> Problem:
        job = self.job
        if length == job.cost.length:
            return self._factory.problem(job)
        shorter = {f"{job.unit}s": length}
        if job.mode is not Mode.PREDICTION:  # the warm-up and the evaluations keep their shares of the time
            shorter["agent.warmup"] = job.config["agent.warmup"] * length // job.cost.length
            shorter["agent.evaluate_every"] = job.config["agent.evaluate_every"] or max(
                1, job.cost.length // EVALUATIONS
            )
        return self._factory.problem(replace(job.with_keys(shorter), key=""))


def _growing(least: int, last: int) -> list[int]:
    sizes = [last]
    while sizes[-1] // _GROWTH >= least:
        sizes.append(sizes[-1] // _GROWTH)
    return sizes[::-1]


def _extended(costs: dict[int, float], size: int) -> float:
    """The cost at a size, on the line through the two largest that were measured. That leaves out fixed costs."""
    (smaller, its_cost), (larger, cost) = sorted([(0, 0.0), *costs.items()])[-2:]
    return cost + max(0.0, cost - its_cost) / (larger - smaller) * (size - larger)
