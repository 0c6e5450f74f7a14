"""What one metric has read so far. All of it is compiled into the loops that measure."""

from typing import Protocol

import numpy as np

from rlrun.training.measures.records import Record, Saved, covers
from rlrun.values import Array, read_only

START = -1  # the first of any readings' times. It comes before all that is read


class Mark(Protocol):
    """The running totals as they stood at one time. It is an entry of a NumPy array of `MARK`."""

    total: float
    lost: float  # what rounding has taken from the total
    count: float  # of the values in the total
    latest: float  # the last value that was read
    read_at: float  # and its time
    following: float  # the first value after this mark's time


MARK = np.dtype((np.record, [(name, float) for name in Mark.__annotations__]))


class Readings(Record):
    """Running totals with a mark at each of some rising `times`, for each of several *series*, such as settings.

    What was read between two times is the difference of their marks. Totals are never reset, so their digits do not
    depend on which times are marked.
    """

    array_names = ("marks", "passed")

    def __init__(self, times: Array, series: int = 1) -> None:
        self.times = read_only(times)
        self.series = series
        self.marks = np.zeros(len(times) * series, MARK)  # all the series at one time, and then at the next
        self.marks["latest"][:series] = np.nan
        self.marks["read_at"][:series] = START
        self.passed = np.zeros(series, np.int64)  # how many marks are final. The next one has the running totals

    def add_value(self, series: int, time: int, value: float) -> None:
        """Read one value."""
        self.add(series, time, value, 1, value)

    def add(self, series: int, time: int, total: float, count: float, latest: float) -> None:
        """Read the `total` of so many values, which have come up to and including `time`."""
        while self.times[self.passed[series]] < time:
            self._pass_mark(series, following=latest)
        mark = self._mark(series, self.passed[series])
        new_total = mark.total + total
        # Knuth's exact error of a sum. Without it, small values would be lost after large ones.
        absorbed = new_total - mark.total
        error = (mark.total - (new_total - absorbed)) + (total - absorbed)
        if np.isfinite(error):
            mark.lost += error
        mark.total = new_total
        mark.count += count
        mark.latest = latest
        mark.read_at = time

    def latest(self, series: int) -> float:
        """Return the last value that was read."""
        return self._mark(series, self.passed[series]).latest

    def _mark(self, series: int, index: int) -> Mark:
        return self.marks[index * self.series + series]

    def _pass_mark(self, series: int, following: float) -> None:
        final = self._mark(series, self.passed[series])
        final.following = following
        self.passed[series] += 1
        running = self._mark(series, self.passed[series])
        running.total = final.total
        running.lost = final.lost
        running.count = final.count
        running.latest = final.latest
        running.read_at = final.read_at

    @property
    def read_until(self) -> Array:
        """The time of each series' last reading."""
        return self.marks["read_at"][self.passed * self.series + np.arange(self.series)]

    def saved(self) -> Saved:
        return {"times": self.times, "marks": self.marks.view(float), "passed": self.passed}

    def can_restore(self, saved: Saved) -> bool:
        return len(saved["passed"]) == self.series and covers(saved["times"], self.times)

    def restore(self, saved: Saved) -> None:
        old = saved["marks"].view(MARK).reshape(-1, self.series)
        all_series = np.arange(self.series)
        old_indices = np.searchsorted(saved["times"], self.times)[:, None]
        self.marks[:] = old[np.minimum(old_indices, saved["passed"]), all_series].ravel()
        self.passed[:] = np.searchsorted(self.times, old["read_at"][saved["passed"], all_series])
