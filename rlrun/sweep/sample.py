"""What a chunk of work costs, from doing a small part of it."""

import sys
import time
import tracemalloc
from dataclasses import replace
from typing import NamedTuple

from rlrun.modes import Mode
from rlrun.problems.factory import ProblemFactory
from rlrun.sweep.chunks import Chunk
from rlrun.sweep.compute import compute
from rlrun.training.control.problem import EVALUATIONS
from rlrun.training.problem import Problem
from rlrun.values import Array

_GROWTH = 4  # from one piece to the next
_SHORTEST = {"step": 200, "episode": 1}  # the length of the first piece
_LEAST_SECONDS = 0.005  # a smaller difference is noise


class Piece(NamedTuple):
    """A part of a chunk: all its settings, for fewer or shorter runs. Pieces compare by size."""

    length: int  # of each run, in steps or episodes
    runs: int


class Sample:
    """One chunk, which `stands_for` so many like it. Its cost is worked out from that of ever larger pieces."""

    def __init__(self, factory: ProblemFactory, chunk: Chunk, stands_for: float) -> None:
        self.chunk = chunk
        self.job = chunk.job
        self.stands_for = stands_for
        self._factory = factory
        self._timings: dict[Piece, float] = {}  # in seconds

    def take(self, halt: Array, share: float, most_seconds: float) -> None:
        """Time the pieces, up to one that adds a `share` of all the time that it stands for, or adds `most_seconds`."""
        pieces = self._pieces()
        self._time(pieces[0], halt)  # which compiles
        previous = None
        for piece in pieces:
            self._timings[piece] = self._time(piece, halt)
            if halt[0]:
                return
            if previous is not None:
                added = self._timings[piece] - self._timings[previous]
                if added > min(self._enough_seconds(share), most_seconds):
                    return
            previous = piece

    @property
    def guesses_episodes(self) -> bool:
        """Whether it timed only the first episodes of a run, and takes the others to be as long."""
        largest = max(self._timings)
        return self.job.unit == "episode" and largest.length < self.job.cost.length

    @property
    def seconds(self) -> float:
        """The time that the whole chunk takes, in seconds."""
        largest = max(self._timings)
        runs = len(self.chunk.runs)
        if largest.runs > 1:  # so it got as far as whole runs
            by_runs = {piece.runs: taken for piece, taken in self._timings.items() if piece.length == largest.length}
            return _extrapolated(by_runs, runs)
        by_length = {piece.length: taken for piece, taken in self._timings.items()}
        return runs * _extrapolated(by_length, self.job.cost.length)

    def working_bytes(self, halt: Array) -> float:
        """Measure the most memory that the chunk holds at once. That is one run's, as they come one after another."""
        lengths = sorted({piece.length for piece in self._timings})
        if lengths[-1] == self.job.cost.length:
            lengths = lengths[-1:]
        else:
            lengths = lengths[-2:]
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            peaks = {length: self._peak_bytes(Piece(length, 1), halt) for length in lengths}
        finally:
            if not was_tracing:
                tracemalloc.stop()
        return _extrapolated(peaks, self.job.cost.length)

    def _enough_seconds(self, share: float) -> float:
        enough = share * self.seconds * self.stands_for
        if self.guesses_episodes:  # they change in length as an agent learns, so a whole run is worth much more
            enough *= 10
        return max(enough, _LEAST_SECONDS)

    def _pieces(self) -> list[Piece]:
        """One run of growing length, and then more runs."""
        whole_run = self.job.cost.length
        shortest = max(_SHORTEST[self.job.unit], self.job.config["measure_every"])
        pieces = [Piece(length, 1) for length in _growing(shortest, whole_run)]
        if len(self.chunk.runs) > 1:
            pieces += [Piece(whole_run, runs) for runs in _growing(2, len(self.chunk.runs))]
        return pieces

    def _peak_bytes(self, piece: Piece, halt: Array) -> float:
        tracemalloc.reset_peak()
        held_before, _ = tracemalloc.get_traced_memory()
        self._time(piece, halt)
        _, peak = tracemalloc.get_traced_memory()
        return peak - held_before

    def _time(self, piece: Piece, halt: Array) -> float:
        """Do a piece, and return the seconds that it took."""
        problem = self._problem(piece.length)
        chunk = self.chunk._replace(runs=self.chunk.runs[: piece.runs], keeps_detail=False)
        clock = time.thread_time  # which other programs do not disturb
        # But an environment in Python may wait for something, and Windows counts processor time in ticks of 16 ms.
        if self.job.cost.holds_gil or sys.platform == "win32":
            clock = time.perf_counter
        start = clock()
        compute(chunk, problem, halt)
        return clock() - start

    def _problem(self, length: int) -> Problem:
        """The job's problem, with runs of this length."""
        job = self.job
        if length == job.cost.length:
            return self._factory.problem(job)
        keys = {f"{job.unit}s": length}
        if job.mode is not Mode.PREDICTION:  # the warm-up and the evaluations keep their shares of the time
            usual_interval = max(1, job.cost.length // EVALUATIONS)
            keys["agent.evaluate_every"] = job.config["agent.evaluate_every"] or usual_interval
            keys["agent.warmup"] = job.config["agent.warmup"] * length // job.cost.length
        return self._factory.problem(replace(job.with_keys(keys), key=""))


def _growing(least: int, last: int) -> list[int]:
    """Sizes that grow by _GROWTH up to `last`. None before that is under `least`."""
    sizes = [last]
    while sizes[0] // _GROWTH >= least:
        sizes.insert(0, sizes[0] // _GROWTH)
    return sizes


def _extrapolated(costs: dict[int, float], size: int) -> float:
    """The cost at a size, on the line through the two largest sizes that were measured. So fixed costs count once."""
    costs = {0: 0.0} | costs
    smaller, larger = sorted(costs)[-2:]
    slope = max(0.0, costs[larger] - costs[smaller]) / (larger - smaller)
    return costs[larger] + slope * (size - larger)
