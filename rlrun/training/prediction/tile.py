"""The loop of the lane form: a tile of settings goes through the streams, and is measured as it goes.

A *tile* is as many settings as fit the CPU's fastest cache together. Each has a *lane*, which is a column of the
tile's memory, so that one SIMD instruction works on several settings. The first `live` lanes are those in use.
"""

from collections.abc import Sequence

import numpy as np

from rlrun.compiler import call_address
from rlrun.compiler.graph.lanes import TILE
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.training.course import Course
from rlrun.training.measures.readings import Readings
from rlrun.training.measures.recorder import WeightRecorder
from rlrun.training.measures.records import Timetable
from rlrun.training.measures.schedule import MeasurementSchedule
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.training.prediction.emphasis import LateEmphasis
from rlrun.training.prediction.lane_kernels import AREAS, PEAK, Kernels
from rlrun.training.prediction.stream import StreamTransition
from rlrun.training.prediction.tables import Tables
from rlrun.values import Array, read_only


class PolicyLanes:
    """What a tile has learned about one target policy. `states` has a row for each number, and a lane for a setting."""

    def __init__(
        self,
        transitions: Array,
        tables: Tables,
        start: Array,
        kernels: Kernels,
        every_step: bool,
        emphasis: LateEmphasis,
        recorder: WeightRecorder,
    ) -> None:
        self.transitions = transitions
        self.kernels = kernels
        self.every_step = every_step
        self.rows = read_only(tables.rows.ravel())
        self.row_length = tables.rows.shape[1]
        triangles = [error.square.ravel() for error in tables.errors]
        self.scales = np.concatenate([[0], *triangles])  # see lane_kernels.SCALES

        self.first_accumulator = len(start)
        self.states = aligned_zeros(len(start) + AREAS + 2 * max(1, len(tables.errors)), TILE)
        self.states[: len(start)] = start[:, None]
        self.position = 0  # in the transitions
        self.measured_at = 0  # the last measurement that has been added up

        # For the plots.
        emphasis_field = tables.layout.update.emphasis_field
        self.emphasis_row = tables.layout.offset(emphasis_field) if emphasis_field else None
        self.emphasis = emphasis
        self.recorder = recorder
        self.memory = self.states.ravel()

    def resume(self) -> None:
        """Call this as the loop begins."""
        self.recorder.timetable.find_next()

    def has_reached(self, measurement: int) -> bool:
        """Return whether it has learned from all the transitions that come before a measurement."""
        return self.position == len(self.transitions) or self.transitions[self.position].measurement > measurement

    def learn(self, until: int, most_steps: int, parameters: Array, live: int, halt: Array) -> int:
        """Learn from the transitions up to a measurement, but from at most so many. Return how many those were."""
        kernels = self.kernels
        first = self.position
        while not self.has_reached(until) and self.position - first < most_steps and not halt[0]:
            transition = self.transitions[self.position]
            self._measure_before(transition, parameters, live)
            update = kernels.update_at_zero_rho if transition.rho_is_zero else kernels.update
            self._call(update, parameters, transition, live)
            if self.emphasis_row is not None and self.position >= self.emphasis.first:
                for lane in range(live):
                    self.emphasis.add(transition.state, lane, self.states[self.emphasis_row, lane])
            self.position += 1
        return self.position - first

    def measure(self, measurement: int, parameters: Array, live: int) -> None:
        """Take a measurement that it has reached."""
        self._hold_until(measurement)
        unread = self.rows  # measuring reads nothing of a transition
        call_address(self.kernels.measure, self.states, parameters, unread, unread, unread, self.scales, live)
        if self.recorder.timetable.due == measurement:
            self.recorder.record(self.memory)

    def take(self, row: int, lane: int) -> float:
        """Return a running sum in one lane, and start it again from 0."""
        value = self.states[row, lane]
        self.states[row, lane] = 0.0
        return value

    def _measure_before(self, transition: StreamTransition, parameters: Array, live: int) -> None:
        """Add up the measurements of the weights that a transition is about to move."""
        moves_w = self.kernels.zero_rho_moves_w or not transition.rho_is_zero
        if moves_w:
            held = self._hold_until(transition.measurement)
            if held > 0 and not self.every_step:  # with `every_step`, the update itself measures
                self._call(self.kernels.measure, parameters, transition, live)

    def _hold_until(self, measurement: int) -> int:
        """Tell the kernels for how many measurements the weights have held, and return that number."""
        held = measurement - self.measured_at
        self.scales[0] = held
        self.measured_at = measurement
        return held

    def _call(self, kernel: int, parameters: Array, transition: StreamTransition, live: int) -> None:
        x = self.rows[transition.state * self.row_length :]
        x_next = self.rows[transition.next_state * self.row_length :]
        call_address(kernel, self.states, parameters, transition.numbers, x, x_next, self.scales, live)


class Tile:
    """Settings side by side, with their lanes for each target policy. With `early_stop`, one that diverges leaves."""

    def __init__(
        self,
        policies: Sequence[PolicyLanes],
        layout: Layout,
        schedule: MeasurementSchedule,
        errors: tuple[Readings, ...],
        means: tuple[Readings, ...],
        error_scale: float,
        early_stop: bool,
    ) -> None:
        self.policies = tuple(policies)
        self.schedule = schedule
        self.checkpoints = Timetable(schedule.checkpoints)
        self.errors = errors
        self.means = means
        self.early_stop = early_stop
        self.measures_emphasis = layout.update.measures_emphasis
        self.total_rows = read_only(layout.total_offsets)

        # Each row of a block gets its own settings in these two.
        self.parameters = aligned_zeros(len(layout.update.parameters), TILE)
        self.live = np.zeros(1, np.int64)
        self.setting_in_lane = np.arange(TILE)
        self.error_scale = error_scale
        self.limit = 0.0  # on the first error
        self.learned = 0  # the transitions up to the last checkpoint, of all the policies

    def run(self, course: Course) -> None:
        """Go from checkpoint to checkpoint, as far as the course allows."""
        self.checkpoints.find_next()
        for policy in self.policies:
            policy.resume()
        steps_left = course.steps
        while self.live[0] > 0 and self.checkpoints.due <= self.schedule.measurement_at(course.until):
            checkpoint = self.checkpoints.due
            for policy in self.policies:
                steps_left -= policy.learn(checkpoint, steps_left, self.parameters, self.live[0], course.halt)
            if not all(policy.has_reached(checkpoint) for policy in self.policies):
                latest = min([policy.measured_at for policy in self.policies])
                course.reached[0] = max(course.reached[0], self.schedule.time_of(latest) - 1)
                return
            self._measure(checkpoint, course)
            self.checkpoints.tick()
        course.reached[0] = max(course.reached[0], course.until)

    def _measure(self, checkpoint: int, course: Course) -> None:
        for policy in self.policies:
            policy.measure(checkpoint, self.parameters, self.live[0])
        learned = sum(policy.position for policy in self.policies)
        for lane in reversed(range(self.live[0])):  # so that a lane which moves down has been read already
            peak = self._read(lane, checkpoint, learned - self.learned)
            if checkpoint == 0:
                self.limit = ERROR_LIMIT * max(self.error_scale, peak)
            if peak <= self.limit:
                continue
            setting = self.setting_in_lane[lane]
            last_sound = self.schedule.time_of(self.checkpoints.done_at)
            course.last_sound[setting] = min(course.last_sound[setting], last_sound)
            if self.early_stop:
                self.live[0] -= 1
                self._move(self.live[0], lane)
        self.learned = learned

    def _move(self, source: int, lane: int) -> None:
        """Move a setting, with all that it has learned, from the lane `source` to another."""
        self.setting_in_lane[lane] = self.setting_in_lane[source]
        for row in range(len(self.parameters)):
            self.parameters[row, lane] = self.parameters[row, source]
        for policy in self.policies:
            for row in range(len(policy.states)):
                policy.states[row, lane] = policy.states[row, source]

    def _read(self, lane: int, checkpoint: int, transitions: int) -> float:
        """Empty a lane's accumulators into the readings. Return its peak error, or inf if a sum has overflowed."""
        setting = self.setting_in_lane[lane]
        time = self.schedule.time_of(checkpoint)
        measurements = checkpoint - max(0, self.checkpoints.done_at)
        is_finite = True
        for index, readings in enumerate(self.errors):
            area = self._take(AREAS + index, lane) / len(self.policies)
            error = self._take(AREAS + len(self.errors) + index, lane) / len(self.policies)
            if index == 0:
                is_finite = area < np.inf
            if self.schedule.by_episode and measurements > 0:
                # A kernel's area has the error at the last checkpoint, and not yet the one at this.
                area += error - readings.latest(setting)
            readings.add(setting, time, area, measurements, error)
        for index, readings in enumerate(self.means):
            total = sum(policy.take(self.total_rows[index], lane) for policy in self.policies)
            if index == 0 and self.measures_emphasis:
                is_finite = is_finite and total < np.inf
            readings.add(setting, time, total, transitions, latest=np.nan)
        peak = self._take(PEAK, lane)
        return peak if is_finite else np.inf

    def _take(self, accumulator: int, lane: int) -> float:
        return sum(policy.take(policy.first_accumulator + accumulator, lane) for policy in self.policies)
