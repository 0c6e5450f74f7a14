"""How each form of prediction measures a series. The loops are those of tile.py and predictor.py.

Measurement j is the prediction for row j · stride, from all that has been learned by the time that row comes.
"""

import numpy as np

from rlrun.compiler import call_address
from rlrun.training.measures.recorder import WeightRecorder
from rlrun.training.measures.records import Recording
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.prediction.emphasis import LateEmphasis
from rlrun.training.prediction.lane_kernels import RATE_FACTOR, RETURN, Kernels
from rlrun.training.prediction.predictor import Approximator, Predictor
from rlrun.training.prediction.series import SeriesSetup, shown_measurements
from rlrun.training.prediction.stream import StreamTransition
from rlrun.training.prediction.tables import Tables
from rlrun.training.prediction.tile import PolicyLanes
from rlrun.values import END, Array


class SeriesLanes(PolicyLanes):
    """A tile's lanes on a series. Each measurement is of another row, even while the weights stay as they are."""

    def __init__(
        self,
        transitions: Array,
        tables: Tables,
        start: Array,
        kernels: Kernels,
        setup: SeriesSetup,
        schedule: MeasurementSchedule,
        weights: WeightRecorder,
        predictions: WeightRecorder,
    ) -> None:
        super().__init__(
            transitions, tables, start, kernels, every_step=False, emphasis=LateEmphasis(), recorder=weights
        )
        self.returns = setup.returns
        self.schedule = schedule
        self.predictions = predictions
        self.scales = np.zeros(RATE_FACTOR + 1)
        self.scales[RATE_FACTOR] = 1 / (1 - setup.task.gamma)

    def resume(self) -> None:
        self.recorder.timetable.find_next()
        self.predictions.timetable.find_next()

    def measure(self, measurement: int, parameters: Array, live: int) -> None:
        self._add_up_until(measurement, parameters, live)
        self._predict(0.0, parameters, live)  # it counts toward divergence now, and toward the scores later
        if self.recorder.timetable.due == measurement:
            self.recorder.record(self.memory)

    def _measure_before(self, transition: StreamTransition, parameters: Array, live: int) -> None:
        self._add_up_until(transition.measurement, parameters, live)

    def _add_up_until(self, measurement: int, parameters: Array, live: int) -> None:
        while self.measured_at < measurement:
            self._predict(1.0, parameters, live)
            self.measured_at += 1

    def _predict(self, count: float, parameters: Array, live: int) -> None:
        """Make the prediction that is due, and add its squared error `count` times."""
        row = self.schedule.time_of(self.measured_at)
        self.scales[0] = count
        self.scales[RETURN] = self.returns[row]
        x = self.rows[row * self.row_length :]
        unread = self.rows
        call_address(self.kernels.measure, self.states, parameters, unread, x, unread, self.scales, live)
        if self.predictions.timetable.due == self.measured_at:
            self.predictions.record(self.memory)


class SeriesPredictor(Predictor):
    """One setting on a series. A sample is its prediction, or its whole state if it must solve for its weights."""

    def __init__(
        self,
        approximator: Approximator,
        transitions: Array,
        setup: SeriesSetup,
        schedule: MeasurementSchedule,
        rate_field: str | None,
    ) -> None:
        super().__init__(approximator, transitions, errors=[], no_state=END)
        self.setup = setup
        self.schedule = schedule
        self.solves = self.layout.update.solves
        if not self.solves:
            self.size = 1
        self.rate_offset = self.layout.offset(rate_field) if rate_field else None
        self.rate_factor = 1 / (1 - setup.task.gamma)
        self.predictions = Recording(shown_measurements(schedule), size=1)

    def _fill_sample(self, sample: Array, measurement: int, state: Array) -> None:
        if self.solves:
            sample[: self.size] = state[: self.size]
        else:
            sample[0] = self.approximator.values(0, self.schedule.time_of(measurement))[0]
            if self.rate_offset is not None:
                sample[0] += state[self.rate_offset] * self.rate_factor
            sample[0] *= self.value_unit

    def errors_of(self, samples: Array, first: int) -> Array:
        """Return each prediction's distance from its return, and keep those that the plots show."""
        measurements = first + np.arange(len(samples))
        rows = self.schedule.times_of(measurements)
        if self.solves:
            predictions = (samples * self.setup.features[rows]).sum(axis=1)
        else:
            predictions = samples[:, 0]
        places = measurements - self.predictions.times[0]
        is_shown = places >= 0
        self.predictions.numbers[places[is_shown]] = predictions[is_shown]
        return np.abs(predictions - self.setup.returns[rows])[:, None]
