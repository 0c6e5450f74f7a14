"""When prediction's errors are measured, and how the measurements become curves and scores."""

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
        error, area = np.zeros((2, settings, checkpoints, errors))
        return cls(error, area, np.zeros((settings, checkpoints, max(1, totals))), np.full(settings, checkpoints))


class MeasurementSchedule:
    """Measurement j comes after j · stride steps or episodes.

    Checkpoints are the few measurements at which something is kept: curve points, and the ends of the scores' spans.
    """

    def __init__(
        self, length: int, by_episode: bool, every: int | None, stride: int, final_share: float, only_at_points: bool
    ) -> None:
        self.length, self.by_episode = length, by_episode
        every = every or max(1, length // CURVE_POINTS // stride) * stride
        if every % stride:
            raise InputError(
                f"every={every} must be a multiple of measure_every={stride}, such as {-(-every // stride) * stride}."
            )
        self.stride = every if only_at_points else stride
        self.last = -(-length // self.stride)
        # Steps are scored before each transition, and episodes after each episode.
        first = int(by_episode)
        self.at_points = np.append(0, points_every(every // self.stride, self.last))[first:]
        self.points = np.minimum(self.at_points * self.stride, length)
        self._tail = self.last - final_count(self.last, final_share)
        self._spans = [(first, self.last + first), (self._tail + first, self.last + first)]
        self.checkpoints = np.unique([0, self._tail, *self._spans[0], *self._spans[1], *self.at_points])
        self._point_checkpoints = np.searchsorted(self.checkpoints, self.at_points)

    def error_scores(self, readings: Readings, error: int, policies: int) -> Scores:
        auc, final = (self._sum(readings.area[..., error], start, stop) / (stop - start) for start, stop in self._spans)
        curve = readings.error[:, self._point_checkpoints, error]
        scores = Scores(curve / policies, auc / policies, final / policies)
        return scores.with_divergence(self._point_checkpoints, self._last_sound(readings))

    def mean_scores(self, readings: Readings, total: int, learned: Array) -> Scores:
        """Of one of the totals, over the transitions. `learned` counts those up to each checkpoint."""
        checkpoints, totals = self._point_checkpoints[self.at_points > 0], readings.totals[..., total]
        sums = np.add.reduceat(totals[:, : checkpoints[-1] + 1], np.append(0, checkpoints[:-1] + 1), axis=1)
        curve = sums / np.diff(learned[checkpoints], prepend=0)
        in_tail = learned[-1] - learned[np.searchsorted(self.checkpoints, self._tail)]
        auc = self._sum(totals, 0, self.last) / learned[-1]
        final = self._sum(totals, self._tail, self.last) / in_tail
        return Scores(curve, auc, final).with_divergence(checkpoints, self._last_sound(readings))

    def _sum(self, by_checkpoint: Array, start: int, stop: int) -> Array:
        first, last = np.searchsorted(self.checkpoints, [start, stop]) + 1
        return by_checkpoint[:, first:last].sum(axis=1)

    def _last_sound(self, readings: Readings) -> Array:
        return np.where(readings.survived < len(self.checkpoints), readings.survived - 1, np.inf)
