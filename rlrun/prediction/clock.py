"""When errors are measured, and how the measurements become curves and scores."""

from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.prediction.behavior import Trajectory
from rlrun.problem import CURVE_POINTS, RunOptions, Scores
from rlrun.tasks.model import END
from rlrun.values import Array

DIVERGENCE = 1e6  # times max(1, the starting RMSVE)


class Readings(NamedTuple):
    """What one run leaves at each of the clock's marks, for each setting. Errors are summed over the questions."""

    error: Array  # measures × settings × marks
    area: Array  # the errors summed over the ticks from the previous mark up to, but not including, this one
    emphasis: Array  # settings × marks: the emphasis errors summed since the previous mark
    survived: Array  # for each setting, how many marks it passed before it diverged

    @classmethod
    def blank(cls, measures: int, settings: int, marks: int) -> "Readings":
        error, area = np.zeros((2, measures, settings, marks))
        return cls(error, area, np.zeros((settings, marks)), np.full(settings, marks))


class Clock:
    """A tick is one measurement, and tick j comes after j · stride steps or episodes.

    Marks are the few ticks at which something is written down: curve points, and the ends of the scores' windows.
    """

    def __init__(self, options: RunOptions, length: int, only_at_points: bool) -> None:
        self.length, self.by_episode, stride = length, options.episodes is not None, options.measure_every
        every = options.every or max(1, length // CURVE_POINTS // stride) * stride
        if every % stride:
            raise InputError(
                f"every={every} must be a multiple of measure_every={stride}, such as {-(-every // stride) * stride}."
            )
        self.stride = every if only_at_points else stride
        self.ticks = -(-length // self.stride)
        # Steps are scored before each transition, and episodes after each episode.
        first = int(self.by_episode)
        self.point_ticks = np.append(np.arange(0, self.ticks, every // self.stride)[first:], self.ticks)
        self.points = np.minimum(self.point_ticks * self.stride, length)
        tail = self.ticks - options.final_count(self.ticks)
        self._windows = [(first, self.ticks + first), (tail + first, self.ticks + first)]
        self._tail = tail
        self.marks = np.unique([0, tail, *self._windows[0], *self._windows[1], *self.point_ticks])

    def ticks_of(self, trajectory: Trajectory) -> Array:
        """For each step of the run, the first tick that sees it."""
        if not self.by_episode:
            return np.arange(self.length) // self.stride + 1 if self.stride > 1 else np.arange(1, self.length + 1)
        ends = np.flatnonzero((trajectory.next_state == END) | trajectory.truncated)[: self.length]
        return np.repeat(np.arange(self.length) // self.stride + 1, np.diff(ends, prepend=-1))

    def error_scores(self, readings: Readings, measure: int, questions: int) -> Scores:
        means = [self._sum(readings.area[measure], *window) / (window[1] - window[0]) for window in self._windows]
        curve = readings.error[measure][:, np.searchsorted(self.marks, self.point_ticks)]
        return self._with_divergence(readings, self.point_ticks, *(part / questions for part in (curve, *means)))

    def emphasis_scores(self, readings: Readings, event_ticks: Array) -> Scores:
        ticks = self.point_ticks[self.point_ticks > 0]
        ends = np.searchsorted(self.marks, ticks) + 1
        learned = np.searchsorted(event_ticks, self.marks, side="right")
        sums = np.add.reduceat(readings.emphasis[:, : ends[-1]], np.append(0, ends[:-1]), axis=1)
        curve = sums / np.diff(learned[ends - 1], prepend=0)
        tail_count = learned[-1] - learned[np.searchsorted(self.marks, self._tail)]
        auc = self._sum(readings.emphasis, 0, self.ticks) / learned[-1]
        final = self._sum(readings.emphasis, self._tail, self.ticks) / tail_count
        return self._with_divergence(readings, ticks, curve, auc, final)

    def _sum(self, by_mark: Array, start: int, stop: int) -> Array:
        first, last = np.searchsorted(self.marks, [start, stop]) + 1
        return by_mark[:, first:last].sum(axis=1)

    def _with_divergence(self, readings: Readings, ticks: Array, curve: Array, auc: Array, final: Array) -> Scores:
        if (diverged := readings.survived < len(self.marks)).any():
            curve[np.searchsorted(self.marks, ticks) >= readings.survived[:, None]] = np.inf
            auc[diverged] = final[diverged] = np.inf
        return Scores(curve, auc, final)
