"""When prediction's errors are measured, and how the measurements become curves and scores."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.training.measures.scores import CURVE_POINTS, Scores, final_count, points_every
from rlrun.values import Array


class Readings(NamedTuple):
    """What one run leaves for each setting at each checkpoint. Errors are summed over the target policies."""

    error: Array  # settings × checkpoints × errors
    area: Array  # the errors summed over the measurements from the previous checkpoint up to, but without, this one
    totals: Array  # settings × checkpoints × the update's totals, each summed since the previous checkpoint
    survived: Array  # for each setting, how many checkpoints it passed before it diverged

    @classmethod
    def blank(cls, settings: int, checkpoints: int, errors: int, totals: int) -> "Readings":
        """Return the readings before a run: zeros, with no setting diverged."""
        return cls(
            error=np.zeros((settings, checkpoints, errors)),
            area=np.zeros((settings, checkpoints, errors)),
            totals=np.zeros((settings, checkpoints, max(1, totals))),
            survived=np.full(settings, checkpoints),
        )


class MeasurementSchedule:
    """The times at which a run of `length` steps or episodes is measured.

    *Measurement* j comes after j · stride steps or episodes, and all of them count in the scores. *Points* are those
    that the curve shows. *Checkpoints* are the few at which something is kept: the points, and the ends of the spans
    that the scores average.
    """

    def __init__(
        self, length: int, by_episode: bool, every: int | None, stride: int, final_share: float, only_at_points: bool
    ) -> None:
        self.length = length
        self.by_episode = by_episode
        every = _time_between_points(every, length, stride)
        self.stride = every if only_at_points else stride
        self.last = math.ceil(length / self.stride)

        # Steps are scored before each transition, and episodes after each episode.
        first = 1 if by_episode else 0
        self.at_points = points_every(every // self.stride, self.last)  # the measurement of each point
        if not by_episode:
            self.at_points = np.append(0, self.at_points)
        self.points = np.minimum(self.at_points * self.stride, length)

        self._tail_start = self.last - final_count(self.last, final_share)
        self._auc_span = range(first, self.last + first)
        self._final_span = range(self._tail_start + first, self.last + first)
        span_ends = [0, self._tail_start, self._auc_span.start, self._final_span.start, self._final_span.stop]
        self.checkpoints = np.unique([*span_ends, *self.at_points])
        self._point_checkpoints = np.searchsorted(self.checkpoints, self.at_points)

    def error_scores(self, readings: Readings, error: int, policies: int) -> Scores:
        """Return the scores of one of the errors, by its index, as a mean over so many target policies."""
        curve = readings.error[:, self._point_checkpoints, error]
        area = readings.area[..., error]
        auc = self._sum(area, self._auc_span) / len(self._auc_span)
        final = self._sum(area, self._final_span) / len(self._final_span)
        scores = Scores(curve / policies, auc / policies, final / policies)
        scores.mark_diverged(self._point_checkpoints, self._last_sound(readings))
        return scores

    def mean_scores(self, readings: Readings, total: int, learned: Array) -> Scores:
        """Return the scores of one of the totals, by its index, as a mean over the transitions.

        `learned` counts the transitions up to each checkpoint.
        """
        totals = readings.totals[..., total]
        checkpoints = self._point_checkpoints[self.at_points > 0]
        starts = np.append(0, checkpoints[:-1] + 1)
        sums = np.add.reduceat(totals[:, : checkpoints[-1] + 1], starts, axis=1)
        curve = sums / np.diff(learned[checkpoints], prepend=0)

        auc = self._sum(totals, range(self.last)) / learned[-1]
        learned_before_tail = learned[np.searchsorted(self.checkpoints, self._tail_start)]
        final = self._sum(totals, range(self._tail_start, self.last)) / (learned[-1] - learned_before_tail)
        scores = Scores(curve, auc, final)
        scores.mark_diverged(checkpoints, self._last_sound(readings))
        return scores

    def _sum(self, by_checkpoint: Array, span: range) -> Array:
        """Each setting's sum over a span of measurements. A checkpoint holds the sum of those that came before it."""
        first = np.searchsorted(self.checkpoints, span.start) + 1
        stop = np.searchsorted(self.checkpoints, span.stop) + 1
        return by_checkpoint[:, first:stop].sum(axis=1)

    def _last_sound(self, readings: Readings) -> Array:
        """Each setting's last checkpoint before it diverged, or inf if it never did."""
        return np.where(readings.survived < len(self.checkpoints), readings.survived - 1, np.inf)


def _time_between_points(every: int | None, length: int, stride: int) -> int:
    if every is None:
        return max(1, length // CURVE_POINTS // stride) * stride
    if every % stride:
        next_multiple = math.ceil(every / stride) * stride
        raise InputError(f"every={every} must be a multiple of measure_every={stride}, such as {next_multiple}.")
    return every
