"""Reading the measurements of a setting that learns by itself, a batch at a time. This is compiled."""

import numpy as np

from rlrun.training.course import Course
from rlrun.training.measures.readings import Readings
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.training.prediction.config import PredictionConfig
from rlrun.values import Array


class Meter:
    """Adds each batch's measurements to the readings, and finds where the setting diverges."""

    def __init__(
        self,
        config: PredictionConfig,
        room: int,
        errors: tuple[Readings, ...],
        means: tuple[Readings, ...],
        policies: int,
        early_stop: bool,
    ) -> None:
        self.schedule = config.schedule
        self.errors = errors
        self.means = means
        self.policies = policies
        self.early_stop = early_stop
        self.measures_emphasis = config.backend.update.measures_emphasis
        self.error_scale = config.error_scale
        self.limit = 0.0  # on the first error
        self.batch_start = np.zeros(1, np.int64)  # the first measurement that has not been read

        # Python fills these in.
        self.news = np.zeros(2, np.int64)
        self.batch_errors = np.zeros((room, len(errors)))
        self.batch_totals = np.zeros((room, len(means)))
        self.batch_transitions = np.zeros(room, np.int64)

    def emptied(self, count: int) -> tuple[Array, Array, Array]:
        """Return zeros to add the errors, the totals and the numbers of transitions of so many measurements to."""
        arrays = (self.batch_errors[:count], self.batch_totals[:count], self.batch_transitions[:count])
        for array in arrays:
            array[:] = 0
        return arrays

    def set_news(self, count: int, reached: int) -> None:
        """Say how many measurements there are to read, and which one all the predictors have reached."""
        self.news[:] = count, reached

    def read(self, course: Course) -> None:
        """Read the new measurements."""
        for index in range(self.news[0]):
            measurement = self.batch_start[0] + index
            self._read_one(index, measurement)
            if not self._is_sound(index, measurement):
                course.last_sound[0] = min(course.last_sound[0], self.schedule.time_of(measurement) - 1)
        self.batch_start[0] += self.news[0]
        has_stopped = self.early_stop and course.last_sound[0] < np.inf
        reached = course.until if has_stopped else self.schedule.time_of(self.news[1])
        course.reached[0] = max(course.reached[0], reached)

    def _read_one(self, index: int, measurement: int) -> None:
        time = self.schedule.time_of(measurement)
        for column, readings in enumerate(self.errors):
            error = self.batch_errors[index, column] / self.policies
            if measurement == 0:
                readings.add(0, time, 0.0, 0, error)
            else:
                scored = error if self.schedule.by_episode else readings.latest(0)
                if self.schedule.sums_squares:
                    scored *= scored
                readings.add(0, time, scored, 1, error)
        for column, readings in enumerate(self.means):
            readings.add(0, time, self.batch_totals[index, column], self.batch_transitions[index], latest=np.nan)

    def _is_sound(self, index: int, measurement: int) -> bool:
        """Whether the first error is within its limit, and the emphasis error is finite."""
        error = self.batch_errors[index, 0]
        if measurement == 0:
            self.limit = ERROR_LIMIT * max(self.error_scale, error)
        if self.measures_emphasis and not np.isfinite(self.batch_totals[index, 0]):
            return False
        return error <= self.limit
