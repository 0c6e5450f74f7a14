"""When prediction's errors are measured, and how those measurements are scored."""

import math

import numpy as np

from rlrun.errors import InputError
from rlrun.training.measures.records import Record, Saved
from rlrun.training.measures.scores import CURVE_POINTS, final_count, points_every
from rlrun.training.measures.scoring import Average, Scoring
from rlrun.values import Array


class MeasurementSchedule(Record):
    """The times at which a run of `length` steps or episodes is measured.

    *Measurement* j comes after j · stride steps or episodes, and all of them count in the scores: a step is scored
    before its transition, and an episode after its last. *Points* are those that the curve shows. *Checkpoints* are the
    few at which something is kept: the points, and the start of the tail that `final` averages.

    With `sums_squares`, an error's points and scores are root mean squares over their stretches of measurements.

    It is saved with a run, since that can only go on with the same measurements.
    """

    array_names = ()

    def __init__(
        self,
        length: int,
        by_episode: bool,
        every: int | None,
        stride: int,
        final_share: float,
        only_at_points: bool,
        sums_squares: bool = False,
    ) -> None:
        self.length = length
        self.by_episode = by_episode
        self.sums_squares = sums_squares
        every = _time_between_points(every, length, stride)
        self.stride = every if only_at_points else stride
        self.last = math.ceil(length / self.stride)

        self.at_points = points_every(every // self.stride, self.last)  # the measurement of each point
        if not by_episode:
            self.at_points = np.append(0, self.at_points)
        self.points = self.times_of(self.at_points)

        before_tail = self.last - final_count(self.last, final_share)
        self.checkpoints = np.unique([0, before_tail, *self.at_points])
        tail_start = before_tail * self.stride
        with_updates = self.points[self.points > 0]
        self.mean_scoring = Scoring(with_updates, Average.VALUES, shows_latest=False, tail_start=tail_start)
        if sums_squares:
            self.error_scoring = Scoring(
                with_updates, Average.VALUES, shows_latest=False, tail_start=tail_start, takes_root=True
            )
        else:
            self.error_scoring = Scoring(self.points, Average.VALUES, shows_latest=True, tail_start=tail_start)

    def time_of(self, measurement: int) -> int:
        """Return the step or episode of a measurement."""
        return min(measurement * self.stride, self.length)

    def times_of(self, measurements: Array) -> Array:
        """Return the step or episode of each of some measurements."""
        return np.minimum(measurements * self.stride, self.length)

    def measurement_at(self, time: int) -> int:
        """Return the measurement of a point."""
        return (time + self.stride - 1) // self.stride

    def saved(self) -> Saved:
        return {"stride": np.array(self.stride), "length": np.array(self.length)}

    def can_restore(self, saved: Saved) -> bool:
        last_is_regular = saved["length"] == self.length or saved["length"] % self.stride == 0
        return bool(saved["stride"] == self.stride and last_is_regular)

    def restore(self, saved: Saved) -> None:
        pass


def _time_between_points(every: int | None, length: int, stride: int) -> int:
    if every is None:
        return max(1, length // CURVE_POINTS // stride) * stride
    if every % stride:
        next_multiple = math.ceil(every / stride) * stride
        raise InputError(f"every={every} must be a multiple of measure_every={stride}, such as {next_multiple}.")
    return every
