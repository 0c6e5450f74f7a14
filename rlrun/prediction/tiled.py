"""Runs a grid in the lane form: tile after tile of settings goes through the stream, measured at every tick."""

from typing import NamedTuple

import numpy as np

from rlrun.engine.lanes import TILE
from rlrun.engine.machine import simd_width
from rlrun.engine.program import Program
from rlrun.jit import call_kernel, compiled, flush_subnormals, inlined
from rlrun.learners.rule import EMPHASIS_ERROR
from rlrun.prediction.clock import DIVERGENCE, Clock, Readings
from rlrun.prediction.course import Course
from rlrun.prediction.gauges import AREAS, PEAK, kernels
from rlrun.values import Array

CACHE_LINE = 64


class Tile(NamedTuple):
    """Settings side by side: the last axis of each array is theirs."""

    parameters: Array
    states: Array  # for each question, the rows of its state and then those of its gauge
    owners: Array  # each lane's index in the grid
    gauge: int
    emphasis: int  # the row of the emphasis errors, or −1


class Meters(NamedTuple):
    """For each question, its `Kernels`, and what they need to measure it."""

    update: Array
    moves: Array
    measure: Array
    scales: Array  # the held ticks, and then the triangles
    measured_at: Array
    every_step: bool


def run_tiles(
    program: Program, course: Course, clock: Clock, settings: Array, halt: Array, early_stop: bool, every_step: bool
) -> Readings:
    """`every_step` says that each of a question's transitions has a tick of its own."""
    layout, tables, start = program.layout, course.tables, course.start(program.layout)
    questions, measures = tables.triangles.shape[:2]
    gauge = start.shape[1]
    width = simd_width() if len(settings) > 4 else 4
    found = [kernels(program, len(kept), gauge, measures, width, every_step) for kept in tables.kept]
    scales = np.zeros((questions, 1 + tables.triangles[0].size))
    for q, row in enumerate(scales):
        flat = np.ravel([tables.triangle(q, measure) for measure in range(measures)])
        row[1 : 1 + len(flat)] = flat
    update, moves, measuring = map(np.array, zip(*found, strict=True))
    meters = Meters(update, moves, measuring, scales, np.zeros(questions, np.int64), every_step)
    parameters, states = _aligned(settings.shape[1]), _aligned(questions, gauge + AREAS + 2 * measures)
    emphasis = layout.field(EMPHASIS_ERROR).numbers if layout.rule.measures_emphasis else -1
    readings = Readings.blank(measures, len(settings), len(clock.marks))
    for first in range(0, len(settings), TILE):
        owners = np.arange(first, min(first + TILE, len(settings)))
        parameters[:, : len(owners)] = settings[owners].T
        states[:, :gauge], states[:, gauge:], meters.measured_at[:] = start[:, :, None], 0, 0
        tile = Tile(parameters, states, owners, gauge, emphasis)
        _learn(course.events, tables.rows, clock.marks, meters, tile, readings, early_stop, halt)
    return readings


def _aligned(*rows: int) -> Array:
    size = int(np.prod(rows)) * TILE
    spare = np.zeros(size + CACHE_LINE // 8)
    skip = -spare.ctypes.data % CACHE_LINE // 8
    return spare[skip : skip + size].reshape(*rows, TILE)


@compiled
def _learn(
    events: Array, table: Array, marks: Array, meters: Meters, tile: Tile, out: Readings, early_stop: bool, halt: Array
) -> None:
    flush_subnormals(True)
    questions, live, position, limit = len(table), len(tile.owners), 0, 0.0
    for mark in range(len(marks)):
        while position < len(events) and events[position].tick <= marks[mark] and not halt[0]:
            event = events[position]
            q, case = event.question, int(event.rho == 0)
            if meters.moves[q, case] and _hold(meters, q, event.tick) and not meters.every_step:
                _call(meters.measure[q], meters, tile, q, 0, 0, 0, live)
            row = table.ctypes.data + q * table.strides[0]
            x, x_next = row + event.state * table.strides[1], row + event.next_state * table.strides[1]
            step = events.ctypes.data + position * events.itemsize
            _call(meters.update[q, case], meters, tile, q, step, x, x_next, live)
            position += 1
        for q in range(questions):
            _hold(meters, q, marks[mark])
            _call(meters.measure[q], meters, tile, q, 0, 0, 0, live)
        for lane in range(live - 1, -1, -1):
            setting = tile.owners[lane]
            peak = _write_down(tile, lane, mark, out)
            if mark == 0:
                limit = DIVERGENCE * max(questions, peak)
            if not peak <= limit:
                out.survived[setting] = min(out.survived[setting], mark)
                if early_stop:
                    live -= 1
                    _move(tile, live, lane)
        if live == 0 or halt[0]:
            break
    flush_subnormals(False)


@inlined
def _hold(meters: Meters, q: int, tick: int) -> bool:
    """Note for how many ticks a question's weights have held, and say whether for any."""
    held = tick - meters.measured_at[q]
    meters.scales[q, 0], meters.measured_at[q] = held, tick
    return held > 0


@inlined
def _call(kernel: int, meters: Meters, tile: Tile, q: int, step: int, x: int, x_next: int, live: int) -> None:
    state = tile.states.ctypes.data + q * tile.states.strides[0]
    scales = meters.scales.ctypes.data + q * meters.scales.strides[0]
    call_kernel(kernel, state, tile.parameters.ctypes.data, step, x, x_next, scales, live)


@inlined
def _write_down(tile: Tile, lane: int, mark: int, out: Readings) -> float:
    """Move a lane's tallies to the readings. Returns its peak error since the last mark, or inf if one overflowed."""
    setting, measures, areas = tile.owners[lane], len(out.error), tile.gauge + AREAS
    for measure in range(measures):
        out.area[measure, setting, mark] = _take(tile, areas + measure, lane)
        out.error[measure, setting, mark] = _take(tile, areas + measures + measure, lane)
    total = out.area[0, setting, mark]
    if tile.emphasis >= 0:
        out.emphasis[setting, mark] = _take(tile, tile.emphasis, lane)
        total += out.emphasis[setting, mark]
    peak = _take(tile, tile.gauge + PEAK, lane)
    return peak if total < np.inf else np.inf


@inlined
def _take(tile: Tile, row: int, lane: int) -> float:
    """Empty a row's entry in every question, and return their sum."""
    total = 0.0
    for q in range(len(tile.states)):
        total += tile.states[q, row, lane]
        tile.states[q, row, lane] = 0
    return total


@inlined
def _move(tile: Tile, source: int, lane: int) -> None:
    tile.owners[lane] = tile.owners[source]
    for row in range(len(tile.parameters)):
        tile.parameters[row, lane] = tile.parameters[row, source]
    for q in range(len(tile.states)):
        for row in range(tile.states.shape[1]):
            tile.states[q, row, lane] = tile.states[q, row, source]
