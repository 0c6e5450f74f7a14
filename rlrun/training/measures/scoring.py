"""From a metric's readings to its curve and scores, in machine code.

A *stretch* is the time from one point of a curve to the next.
"""

from enum import Enum
from typing import NamedTuple

import numpy as np

from rlrun.compiler import compiled
from rlrun.training.measures.readings import START, Mark, Readings
from rlrun.training.measures.scores import Scores, final_count
from rlrun.values import Array


class Average(Enum):
    """What a metric's `auc` is the mean of."""

    VALUES = "values"  # all that were read, such as the errors of all steps
    POINTS = "points"  # those of its curve
    STRETCHES = "stretches"  # by their lengths, for the episodes of a run that is counted in steps


class Scoring:
    """How one metric is scored.

    Args:
        points: The times of its curve. The last is the run's length.
        average: What its `auc` is the mean of.
        shows_latest: Whether a point is the last value up to then, and not the mean of its stretch.
        final_share: With `Average.POINTS`, `final` is the mean of this share of the points.
        tail_start: Otherwise it is the mean of the values after this time, or the last value if there are none.
        takes_root: Whether the values are squares, and each of their means is shown as its root.
    """

    def __init__(
        self,
        points: Array,
        average: Average,
        shows_latest: bool,
        final_share: float = 0.0,
        tail_start: int | None = None,
        takes_root: bool = False,
    ) -> None:
        self.points = points
        self.average = average
        self.shows_latest = shows_latest
        self.takes_root = takes_root
        self.final_share = float(final_share)
        if tail_start is None:
            tail_start = points[-1]
        self.times = np.unique([START, *points, tail_start])
        self.point_marks = np.searchsorted(self.times, [START, *points])  # a stretch lies between two of these
        self.tail_mark = int(np.searchsorted(self.times, tail_start))

    def new_readings(self, series: int = 1) -> Readings:
        """Return empty readings, with the marks that these scores need."""
        return Readings(self.times, series)

    def scores(self, marks: Array, passed: Array) -> Scores:
        """Return the scores of all the series of several readings, given their arrays with a row for each."""
        series = passed.shape[1]
        scores = Scores.blank(passed.size, len(self.points))
        flat_scores = Scores(scores.curve.ravel(), scores.auc, scores.final)
        flat_marks = marks.view(float).ravel().view(marks.dtype)  # NumPy copies records far more slowly than numbers
        compiled(Scoring._score_all)(self, flat_marks, passed.ravel(), series, flat_scores)
        if self.takes_root:
            for means in scores:
                means[:] = np.sqrt(np.maximum(means, 0))  # rounding can leave a sum just below 0
        return scores

    def _score_all(self, marks: Array, passed: Array, series: int, scores: Scores) -> None:
        points = len(self.points)
        for index in range(len(passed)):
            first = index // series * series * len(self.times) + index % series
            one = _Series(marks[first:], series, passed[index])
            curve = scores.curve[index * points :]
            for point in range(points):
                curve[point] = self._height(one, point)
            if self.average is Average.POINTS:
                scores.auc[index], scores.final[index] = self._of_points(one, curve)
            elif self.average is Average.STRETCHES:
                scores.auc[index], scores.final[index] = self._of_stretches(one, curve)
            else:
                scores.auc[index], scores.final[index] = self._mean_since(one, 0), self._mean_since(one, self.tail_mark)

    def _height(self, series: "_Series", point: int) -> float:
        end = series.mark(self.point_marks[point + 1])
        if self.shows_latest:
            return end.latest
        return _mean_or_latest(series.mark(self.point_marks[point]), end)

    def _has_values(self, series: "_Series", point: int) -> bool:
        return series.mark(self.point_marks[point + 1]).count > series.mark(self.point_marks[point]).count

    def _mean_since(self, series: "_Series", index: int) -> float:
        return _mean_or_latest(series.mark(index), series.last)

    def _of_points(self, series: "_Series", curve: Array) -> tuple[float, float]:
        """A stretch with no value is left out, as a warm-up is from the mean of |δ|."""
        known = 0
        for point in range(len(self.points)):
            known += int(self._has_values(series, point))
        if known == 0:
            return np.nan, np.nan
        in_tail = final_count(known, self.final_share)
        total = 0.0
        tail_total = 0.0
        seen = 0
        for point in range(len(self.points)):
            if self._has_values(series, point):
                seen += 1
                total += curve[point]
                if seen > known - in_tail:
                    tail_total += curve[point]
        return total / known, tail_total / in_tail

    def _of_stretches(self, series: "_Series", curve: Array) -> tuple[float, float]:
        """A stretch in which no episode ends counts as the one that it is part of, so a long one weighs as it lasts."""
        if 2 * series.last.read_at <= self.points[-1]:
            # Half of the run is one unfinished episode. The others would flatter an agent that is stuck in it.
            return np.nan, np.nan
        area = 0.0
        start = 0
        for point in range(len(self.points)):
            if start >= series.last.read_at:  # the rest belongs to the unfinished episode
                break
            height = curve[point]
            if not self._has_values(series, point):
                height = series.mark(self.point_marks[point + 1]).following
            area += height * (self.points[point] - start)
            start = self.points[point]
        return area / start, self._mean_since(series, self.tail_mark)


class _Series(NamedTuple):
    """One series' marks, which lie `stride` apart."""

    marks: Array
    stride: int
    passed: int

    @property
    def last(self) -> Mark:
        return self.marks[self.passed * self.stride]

    def mark(self, index: int) -> Mark:
        """The mark at one of the times. Since the last reading, nothing has changed."""
        return self.marks[min(index, self.passed) * self.stride]


def _mean_or_latest(start: Mark, end: Mark) -> float:
    if end.count == start.count:
        return end.latest
    total = (end.total - start.total) + (end.lost - start.lost)
    return total / (end.count - start.count)
