"""Runs a grid in the lane form: tile after tile of settings goes through the streams, measured as it goes."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlrun.compiler import call_address, compiled
from rlrun.compiler.graph.lanes import TILE
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.compiler.graph.program import Program
from rlrun.compiler.machine import simd_width
from rlrun.training.measures.schedule import MeasurementSchedule, Readings
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.training.prediction.lane_kernels import AREAS, PEAK, Kernels, kernels
from rlrun.training.prediction.tables import Tables
from rlrun.values import Array


class Lanes:
    """One target policy's states for a tile of settings: a row for each number, and a column for each setting."""

    def __init__(self, transitions: Array, tables: Tables, start: Array, found: Kernels, every_step: bool) -> None:
        self.transitions, self.rows, self.stride = transitions, tables.rows.ravel(), tables.rows.shape[1]
        self.kernels, self.every_step = found, every_step
        self.scales = np.concatenate([[0], *(error.square.ravel() for error in tables.errors)])
        self.start = np.append(start, np.zeros(AREAS + 2 * len(tables.errors)))
        self.accumulators, self.states = len(start), aligned_zeros(len(self.start), TILE)
        self.position = self.measured_at = 0

    def restart(self) -> None:
        self.position = self.measured_at = 0
        for row in range(len(self.start)):
            self.states[row] = self.start[row]

    def learn(self, until: int, parameters: Array, live: int, halt: Array) -> None:
        """Up to a measurement, which is then taken."""
        kernels = self.kernels
        while self.position < len(self.transitions) and not halt[0]:
            transition = self.transitions[self.position]
            if transition.measurement > until:
                break
            moves_w = kernels.zero_rho_moves_w or not transition.rho_is_zero
            if moves_w and self._hold(transition.measurement) and not self.every_step:
                self._call(kernels.measure, parameters, transition, live)
            self._call(kernels.at_zero_rho if transition.rho_is_zero else kernels.update, parameters, transition, live)
            self.position += 1
        self._hold(until)
        call_address(kernels.measure, self.states, parameters, self.scales, self.rows, self.rows, self.scales, live)

    def _hold(self, measurement: int) -> bool:
        """Note for how many measurements the weights have held, and say whether for any."""
        held = measurement - self.measured_at
        self.scales[0], self.measured_at = held, measurement
        return held > 0

    def _call(self, kernel: int, parameters: Array, transition: np.record, live: int) -> None:
        x, x_next = self.rows[transition.state * self.stride :], self.rows[transition.next_state * self.stride :]
        call_address(kernel, self.states, parameters, transition.numbers, x, x_next, self.scales, live)

    def take(self, row: int, lane: int) -> float:
        value, self.states[row, lane] = self.states[row, lane], 0.0
        return value


class Tile:
    """Settings side by side. One that diverges gives up its lane."""

    def __init__(self, lanes: tuple[Lanes, ...], settings: Array, layout: Layout, early_stop: bool) -> None:
        self.lanes, self.early_stop, self.measures_emphasis = lanes, early_stop, layout.update.measures_emphasis
        self.total_rows = layout.total_offsets
        self.settings, self.count = np.ascontiguousarray(settings).ravel(), len(settings)
        self.parameters, self.owners = aligned_zeros(settings.shape[1], TILE), np.zeros(TILE, np.int64)

    def run_all(self, checkpoints: Array, out: Readings, halt: Array) -> None:
        for first in range(0, self.count, TILE):
            live, limit = min(TILE, self.count - first), 0.0
            for lane in range(live):
                self._seat(first + lane, lane)
            for lanes in self.lanes:
                lanes.restart()
            for checkpoint in range(len(checkpoints)):
                for lanes in self.lanes:
                    lanes.learn(checkpoints[checkpoint], self.parameters, live, halt)
                for lane in reversed(range(live)):
                    setting = self.owners[lane]
                    peak = self._read(lane, setting * len(checkpoints) + checkpoint, out)
                    if checkpoint == 0:
                        limit = ERROR_LIMIT * max(len(self.lanes), peak)
                    if not peak <= limit:
                        out.survived[setting] = min(out.survived[setting], checkpoint)
                        if self.early_stop:
                            live -= 1
                            self._move(live, lane)
                if live == 0 or halt[0]:
                    break

    def _seat(self, setting: int, lane: int) -> None:
        self.owners[lane] = setting
        for row in range(len(self.parameters)):
            self.parameters[row, lane] = self.settings[setting * len(self.parameters) + row]

    def _read(self, lane: int, place: int, out: Readings) -> float:
        """Empty a lane's accumulators into the readings. Returns its peak error, or inf if one overflowed."""
        errors = out.error.shape[1]
        for index in range(errors):
            out.area[place, index] = self._take(AREAS + index, lane)
            out.error[place, index] = self._take(AREAS + errors + index, lane)
        for index in range(len(self.total_rows)):
            out.totals[place, index] = sum(lanes.take(self.total_rows[index], lane) for lanes in self.lanes)
        peak, emphasis_error = self._take(PEAK, lane), out.totals[place, 0] if self.measures_emphasis else 0.0
        return peak if out.area[place, 0] + emphasis_error < np.inf else np.inf

    def _take(self, accumulator: int, lane: int) -> float:
        return sum(lanes.take(lanes.accumulators + accumulator, lane) for lanes in self.lanes)

    def _move(self, source: int, lane: int) -> None:
        self._seat(self.owners[source], lane)
        for lanes in self.lanes:
            for row in range(len(lanes.states)):
                lanes.states[row, lane] = lanes.states[row, source]


def run_in_lanes(
    program: Program,
    streams: Sequence[Array],
    tables: Sequence[Tables],
    initial: Mapping[str, Array],
    settings: Array,
    schedule: MeasurementSchedule,
    every_step: bool,
    early_stop: bool,
    halt: Array,
) -> Readings:
    """`every_step` says that each of a stream's transitions has a measurement of its own."""
    errors, width = len(tables[0].errors), simd_width() if len(settings) > 4 else 4
    lanes = tuple(
        Lanes(
            stream,
            own,
            own.start(initial),
            kernels(program, (*own.layout.sizes.items(),), errors, width, every_step),
            every_step,
        )
        for stream, own in zip(streams, tables, strict=True)
    )
    readings = Readings.blank(len(settings), len(schedule.checkpoints), errors, len(program.update.totals))
    flat = Readings(*(one.reshape(-1, *one.shape[2:]) for one in readings))
    compiled(Tile.run_all)(Tile(lanes, settings, tables[0].layout, early_stop), schedule.checkpoints, flat, halt)
    return readings
