"""The metrics that have a value in each training episode."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlrun.training.measures.scores import final_count
from rlrun.values import Array


class EpisodeMetric(NamedTuple):
    label: str
    field: str  # of the log
    higher_is_better: bool | None = False  # None where neither way is better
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
        """For a run that is counted in steps. `log` has the episodes that ended, and NaN stands for no value.

        A point is the mean of the episodes that ended since the point before, or else the latest one's value.
        """
        if len(log) == 0:
            return np.full(len(points), np.nan), np.nan, np.nan
        values, ends, length = self._values(log), np.cumsum(log["length"]), points[-1]
        starts = np.append(0, points[:-1])
        first = np.searchsorted(ends, starts, side="right")  # the episode that is under way as each stretch begins
        stop = np.searchsorted(ends, points, side="right")
        curve = np.where(stop > 0, self._means(values, first, np.maximum(stop, 1)), np.nan)
        if 2 * ends[-1] <= length:
            # Half of the run is one unfinished episode. The others would flatter an agent that is stuck in it.
            return curve, np.nan, np.nan

        # In the area, a stretch in which no episode ends counts as the one that it is part of, so that a long
        # episode weighs as much as it lasts. That leaves out the stretches of the unfinished one.
        known = first < len(values)
        heights = self._means(values, first[known], np.maximum(stop, first + 1)[known])
        auc = np.average(heights, weights=(points - starts)[known])

        first_of_tail = np.searchsorted(ends, length - final_count(length, final_share), side="right")
        final = self._means(values, first_of_tail, stop[-1])
        return curve, float(auc), float(final)

    def _means(self, values: Array, first: Any, stop: Any) -> Array:
        """Of values[first:stop], or where that is empty, the value before `stop`."""
        if self.cumulative:
            return values[stop - 1]
        first = np.minimum(first, stop - 1)
        sums = np.append(0, np.cumsum(values))
        return (sums[stop] - sums[first]) / (stop - first)

    def _values(self, log: Array) -> Array:
        return self.transform(log[self.field]) if self.transform else log[self.field]
