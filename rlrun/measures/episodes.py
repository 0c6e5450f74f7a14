"""The metrics that have a value in each training episode."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlrun.measures.scores import final_count
from rlrun.values import Array


class EpisodeMetric(NamedTuple):
    label: str
    field: str  # of the log
    higher_is_better: bool = False
    transform: Callable[[Array], Array] | None = None
    cumulative: bool = False  # each value sums up the run so far, so values are not averaged

    def scores(self, log: Array, points: Array, final_share: float) -> tuple[Array, float, float]:
        """For a run that is counted in episodes. A point is the mean since the point before."""
        values = self._values(log)
        if self.cumulative:
            return values[points - 1], values.mean(), values[-1]
        starts = np.concatenate(([0], points[:-1]))
        tail = values[-final_count(len(values), final_share) :]
        return np.add.reduceat(values, starts) / (points - starts), values.sum() / len(values), tail.sum() / len(tail)

    def scores_by_step(self, log: Array, points: Array, final_share: float) -> tuple[Array, float, float]:
        """A point is the mean of the episodes that ended since the point before, or else the latest one's value."""
        values, ends = self._values(log), np.cumsum(log["length"])
        sums = np.append(0, np.cumsum(values))

        def mean(after: Array, until: Array) -> Array:
            stop = np.maximum(np.searchsorted(ends, until, side="right"), 1)
            start = stop - 1 if self.cumulative else np.minimum(np.searchsorted(ends, after, side="right"), stop - 1)
            return (sums[stop] - sums[start]) / (stop - start)

        starts = np.append(0, points[:-1])
        curve, length = mean(starts, points), points[-1]
        final = mean(length - final_count(length, final_share), length)
        return curve, float(np.average(curve, weights=points - starts)), float(final)

    def _values(self, log: Array) -> Array:
        return self.transform(log[self.field]) if self.transform else log[self.field]
