"""Runs a grid in the lane form: tile after tile of settings goes through the streams, measured as it goes.

A *tile* is as many settings as fit the CPU's fastest cache together. Each has a *lane*, which is a column of the
tile's memory, so that one SIMD instruction works on several settings. The first `live` lanes are those in use.
"""

import numpy as np

from rlrun.compiler import call_address, compiled
from rlrun.compiler.graph.lanes import TILE
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.compiler.machine import simd_width
from rlrun.seeds import Run
from rlrun.training.measures.schedule import Readings
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.lane_kernels import AREAS, PEAK, Kernels, kernels
from rlrun.training.prediction.stream import StreamTransition
from rlrun.training.prediction.tables import Tables
from rlrun.values import Array

_NARROW_WIDTH = 4  # the SIMD width for so few settings that wider vectors would be half empty


def run_in_lanes(
    config: PredictionConfig, run: Run, streams: list[Array], settings: Array, early_stop: bool, halt: Array
) -> Readings:
    """Let every setting learn from one run's streams of transitions, and return what was measured."""
    schedule = config.schedule
    program = config.backend.program
    errors = len(config.errors)
    width = simd_width() if len(settings) > _NARROW_WIDTH else _NARROW_WIDTH
    # Whether each of a stream's transitions has a measurement of its own.
    every_step = config.setup.n == 1 and schedule.stride == 1 and not schedule.by_episode

    all_tables = config.tables(run, config.drops_unseen)
    initial = config.initial_weights(run)
    policies = []
    for stream, tables in zip(streams, all_tables, strict=True):
        own_kernels = kernels(program, tuple(tables.layout.sizes.items()), errors, width, every_step)
        policies.append(PolicyLanes(stream, tables, tables.start(initial), own_kernels, every_step))
    tile = Tile(policies, settings, all_tables[0].layout, early_stop)

    readings = Readings.blank(len(settings), len(schedule.checkpoints), errors, len(program.update.totals))
    compiled(Tile.run_all)(tile, schedule.checkpoints, _flattened(readings), halt)
    return readings


def _flattened(readings: Readings) -> Readings:
    """Views with a row for each setting at each checkpoint, so that one compilation serves runs of any length."""
    return Readings(
        error=readings.error.reshape(-1, readings.error.shape[2]),
        area=readings.area.reshape(-1, readings.area.shape[2]),
        totals=readings.totals.reshape(-1, readings.totals.shape[2]),
        survived=readings.survived,
    )


class PolicyLanes:
    """What a tile has learned about one target policy. `states` has a row for each number, and a lane for a setting."""

    def __init__(self, transitions: Array, tables: Tables, start: Array, kernels: Kernels, every_step: bool) -> None:
        self.transitions = transitions
        self.kernels = kernels
        self.every_step = every_step
        self.rows = tables.rows.ravel()
        self.row_length = tables.rows.shape[1]
        triangles = [error.square.ravel() for error in tables.errors]
        self.scales = np.concatenate([[0], *triangles])  # see lane_kernels.SCALES

        self.first_accumulator = len(start)
        self.start = np.append(start, np.zeros(AREAS + 2 * len(tables.errors)))
        self.states = aligned_zeros(len(self.start), TILE)
        self.position = 0  # in the transitions
        self.measured_at = 0  # the last measurement that has been added up

    def restart(self) -> None:
        """Go back to the first transition, with every lane at the starting state."""
        self.position = 0
        self.measured_at = 0
        for row in range(len(self.start)):
            self.states[row] = self.start[row]

    def learn(self, until: int, parameters: Array, live: int, halt: Array) -> None:
        """Learn from the transitions up to a measurement, and then take that measurement."""
        kernels = self.kernels
        while self.position < len(self.transitions) and not halt[0]:
            transition = self.transitions[self.position]
            if transition.measurement > until:
                break
            moves_w = kernels.zero_rho_moves_w or not transition.rho_is_zero
            if moves_w:
                held = self._hold_until(transition.measurement)
                if held > 0 and not self.every_step:  # with `every_step`, the update itself measures
                    self._call(kernels.measure, parameters, transition, live)
            update = kernels.update_at_zero_rho if transition.rho_is_zero else kernels.update
            self._call(update, parameters, transition, live)
            self.position += 1
        self._hold_until(until)
        unread = self.rows  # measuring reads nothing of a transition
        call_address(kernels.measure, self.states, parameters, unread, unread, unread, self.scales, live)

    def take(self, row: int, lane: int) -> float:
        """Return a running sum in one lane, and start it again from 0."""
        value = self.states[row, lane]
        self.states[row, lane] = 0.0
        return value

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
    """Settings side by side, with their lanes for each target policy. One that diverges gives up its lane."""

    def __init__(self, policies: list[PolicyLanes], settings: Array, layout: Layout, early_stop: bool) -> None:
        self.policies = tuple(policies)
        self.early_stop = early_stop
        self.measures_emphasis = layout.update.measures_emphasis
        self.total_rows = layout.total_offsets
        self.settings = np.ascontiguousarray(settings).ravel()
        self.setting_count = len(settings)
        self.parameters = aligned_zeros(settings.shape[1], TILE)
        self.setting_in_lane = np.zeros(TILE, np.int64)

    def run_all(self, checkpoints: Array, out: Readings, halt: Array) -> None:
        """Run all the settings, a tile at a time, and fill in the readings."""
        for first in range(0, self.setting_count, TILE):
            live = min(TILE, self.setting_count - first)
            for lane in range(live):
                self._place(first + lane, lane)
            for policy in self.policies:
                policy.restart()
            self._run_tile(live, checkpoints, out, halt)

    def _run_tile(self, live: int, checkpoints: Array, out: Readings, halt: Array) -> None:
        limit = 0.0
        for checkpoint in range(len(checkpoints)):
            for policy in self.policies:
                policy.learn(checkpoints[checkpoint], self.parameters, live, halt)
            for lane in reversed(range(live)):  # so that a lane which moves down has been read already
                setting = self.setting_in_lane[lane]
                peak = self._read(lane, setting * len(checkpoints) + checkpoint, out)
                if checkpoint == 0:
                    limit = ERROR_LIMIT * max(len(self.policies), peak)
                if peak <= limit:
                    continue
                out.survived[setting] = min(out.survived[setting], checkpoint)
                if self.early_stop:
                    live -= 1
                    self._move(live, lane)
            if live == 0 or halt[0]:
                break

    def _place(self, setting: int, lane: int) -> None:
        """Put a setting's parameters into a lane."""
        self.setting_in_lane[lane] = setting
        for row in range(len(self.parameters)):
            self.parameters[row, lane] = self.settings[setting * len(self.parameters) + row]

    def _move(self, source: int, lane: int) -> None:
        """Move a setting, with all that it has learned, from the lane `source` to another."""
        self._place(self.setting_in_lane[source], lane)
        for policy in self.policies:
            for row in range(len(policy.states)):
                policy.states[row, lane] = policy.states[row, source]

    def _read(self, lane: int, row: int, out: Readings) -> float:
        """Empty a lane's accumulators into a row of the readings. Return its peak error, or inf if a sum overflowed."""
        errors = out.error.shape[1]
        for index in range(errors):
            out.area[row, index] = self._take(AREAS + index, lane)
            out.error[row, index] = self._take(AREAS + errors + index, lane)
        for index in range(len(self.total_rows)):
            out.totals[row, index] = sum(policy.take(self.total_rows[index], lane) for policy in self.policies)
        peak = self._take(PEAK, lane)
        emphasis_error = out.totals[row, 0] if self.measures_emphasis else 0.0
        is_finite = out.area[row, 0] + emphasis_error < np.inf
        return peak if is_finite else np.inf

    def _take(self, accumulator: int, lane: int) -> float:
        return sum(policy.take(policy.first_accumulator + accumulator, lane) for policy in self.policies)
