"""Runs a grid in the lane form: tile after tile of settings goes through the stream, measured at every tick."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rlrun.engine.lanes import TILE, lane_kernel
from rlrun.engine.layout import PARAMETERS, STATE, STEP, Place
from rlrun.engine.program import Program
from rlrun.engine.symbols import Symbol, apply, constant, variable
from rlrun.jit import call_kernel, compiled, flush_subnormals, inlined
from rlrun.learners.rule import EMPHASIS_ERROR
from rlrun.prediction.clock import DIVERGENCE, Clock, Readings
from rlrun.prediction.course import Course
from rlrun.values import Array

ROW_BYTES = 8 * TILE
CACHE_LINE = 64
PEAK = 0  # the row of the largest RMSVE so far; the areas follow it, and then each question's errors


class Kernels(NamedTuple):
    """For each question. `update` and `moves` have a second column for ρ = 0, where most learners have little to do."""

    update: Array
    moves: Array  # whether the update can change w
    measure: Array


class Rows(NamedTuple):
    """Where things lie in a tile's memory, whose columns are the settings."""

    parameters: int
    states: int
    state_size: int
    emphasis: int  # within a question's state, or −1


def run_tiles(
    program: Program, course: Course, clock: Clock, settings: Array, halt: Array, early_stop: bool
) -> Readings:
    layout, tables = program.layout, course.tables
    questions, measures = tables.triangles.shape[:2]
    found = [_kernels(program, len(kept), q, questions, measures) for q, kept in enumerate(tables.kept)]
    kernels = Kernels(*map(np.array, zip(*found, strict=True)))
    start = course.start(layout)
    first_parameter = 1 + measures * (1 + questions)
    emphasis = layout.field(EMPHASIS_ERROR).numbers if layout.rule.measures_emphasis else -1
    rows = Rows(first_parameter, first_parameter + settings.shape[1], start.shape[1], emphasis)
    memory = _aligned(rows.states + start.size)
    readings = Readings.blank(measures, len(settings), len(clock.marks))
    for first in range(0, len(settings), TILE):
        owners = np.arange(first, min(first + TILE, len(settings)))
        memory[: rows.states] = 0
        memory[rows.parameters : rows.states, : len(owners)] = settings[owners].T
        memory[rows.states :] = start.reshape(-1, 1)
        scratch = (np.zeros(1), np.zeros(questions, np.int64))
        stream = (course.events, tables.rows, tables.triangles, clock.marks)
        _learn(*stream, kernels, rows, memory, owners, readings, *scratch, early_stop, halt)
    return readings


def _aligned(rows: int) -> Array:
    spare = np.zeros(rows * TILE + CACHE_LINE // 8)
    skip = -spare.ctypes.data % CACHE_LINE // 8
    return spare[skip : skip + rows * TILE].reshape(rows, TILE)


@lru_cache(maxsize=512)
def _kernels(
    program: Program, n: int, question: int, questions: int, measures: int
) -> tuple[list[int], list[bool], int]:
    cases = (program.changes, program.given_zero(["t.rho"]).changes)
    return (
        [lane_kernel(program.layout.places, changes, n) for changes in cases],
        ["s.w" in changes for changes in cases],
        _measure_kernel(program.layout.field("w").offset(n), n, question, questions, measures),
    )


@lru_cache(maxsize=512)
def _measure_kernel(w_row: int, n: int, question: int, questions: int, measures: int) -> int:
    """A kernel that credits the old errors with the ticks that they held for, and then measures one question anew.

    Its addresses are those of the question's state, the tile's memory, the held ticks, and up to two triangles.
    """
    places: dict[str, Place] = {}

    def at(address: int, index: int) -> Symbol:
        places[f"{address} {index}"] = Place(address, 0, index)
        return variable(f"{address} {index}")

    held, outputs = at(STEP, 0), {}
    for measure in range(measures):
        area, errors = (
            at(PARAMETERS, 1 + measure),
            [at(PARAMETERS, 1 + measures * (1 + q) + measure) for q in range(questions)],
        )
        total = sum(errors, constant(0))
        outputs[area.label] = area + held * total
        if measure == 0:
            outputs[at(PARAMETERS, PEAK).label] = apply("maximum", (held > 0) * total, at(PARAMETERS, PEAK))
        squares = constant(0)
        for i in range(n, -1, -1):
            R = [at(STEP + 1 + measure, i * (n + 1) + j) for j in range(n + 1)]
            residual = sum((R[j] * at(STATE, w_row + j) for j in range(i, n)), -R[n])
            squares = squares + residual * residual
        outputs[errors[question].label] = apply("sqrt", squares)
    return lane_kernel(places, outputs, 1)


@inlined
def _measure(q: int, kernels: Kernels, rows: Rows, memory: Array, triangles: Array, held: Array, live: int) -> None:
    first = triangles.ctypes.data + q * triangles.strides[0]
    state = memory.ctypes.data + (rows.states + q * rows.state_size) * ROW_BYTES
    call_kernel(
        kernels.measure[q], state, memory.ctypes.data, held.ctypes.data, first, first + triangles.strides[1], live
    )
    held[0] = 0


@compiled
def _learn(
    events: Array,
    table: Array,
    triangles: Array,
    marks: Array,
    kernels: Kernels,
    rows: Rows,
    memory: Array,
    owners: Array,
    out: Readings,
    held: Array,
    moved: Array,
    early_stop: bool,
    halt: Array,
) -> None:
    flush_subnormals(True)
    questions, live = len(table), len(owners)
    parameters = memory.ctypes.data + rows.parameters * ROW_BYTES
    for q in range(questions):
        _measure(q, kernels, rows, memory, triangles, held, live)
    limit = DIVERGENCE * max(questions, _total(memory, 0, 0, len(out.error), questions))
    position, measured_at, waiting, waiting_bits = 0, 0, 0, 0
    for mark in range(len(marks)):
        while position < len(events) and events[position].tick <= marks[mark] and not halt[0]:
            event = events[position]
            q, case = event.question, int(event.rho == 0)
            state = memory.ctypes.data + (rows.states + q * rows.state_size) * ROW_BYTES
            row = table.ctypes.data + q * table.strides[0]
            x, x_next = row + event.state * table.strides[1], row + event.next_state * table.strides[1]
            step = events.ctypes.data + position * events.itemsize
            call_kernel(kernels.update[q, case], state, parameters, step, x, x_next, live)
            if kernels.moves[q, case] and not waiting_bits >> q & 1:
                moved[waiting] = q
                waiting, waiting_bits = waiting + 1, waiting_bits | 1 << q
            position += 1
            if waiting and (position == len(events) or events[position].tick != event.tick):
                held[0], measured_at = event.tick - measured_at, event.tick
                for index in range(waiting):
                    _measure(moved[index], kernels, rows, memory, triangles, held, live)
                waiting, waiting_bits = 0, 0
        held[0], measured_at = marks[mark] - measured_at, marks[mark]
        _measure(0, kernels, rows, memory, triangles, held, live)
        for lane in range(live - 1, -1, -1):
            if not _write_down(memory, rows, lane, owners[lane], mark, questions, limit, out) and early_stop:
                live -= 1
                owners[lane] = owners[live]
                for row in range(len(memory)):
                    memory[row, lane] = memory[row, live]
        if live == 0 or halt[0]:
            break
    flush_subnormals(False)


@inlined
def _total(memory: Array, lane: int, measure: int, measures: int, questions: int) -> float:
    total = 0.0
    for q in range(questions):
        total += memory[1 + measures * (1 + q) + measure, lane]
    return total


@inlined
def _write_down(
    memory: Array, rows: Rows, lane: int, setting: int, mark: int, questions: int, limit: float, out: Readings
) -> bool:
    """Move a lane's tallies to the readings, and say whether its setting is still stable."""
    measures = len(out.error)
    for measure in range(measures):
        out.error[measure, setting, mark] = _total(memory, lane, measure, measures, questions)
        out.area[measure, setting, mark] = memory[1 + measure, lane]
        memory[1 + measure, lane] = 0
    stable = (
        memory[PEAK, lane] <= limit and out.error[0, setting, mark] <= limit and out.area[0, setting, mark] < np.inf
    )
    if rows.emphasis >= 0:
        for q in range(questions):
            row = rows.states + q * rows.state_size + rows.emphasis
            out.emphasis[setting, mark] += memory[row, lane]
            memory[row, lane] = 0
        stable = stable and out.emphasis[setting, mark] < np.inf
    if not stable:
        out.survived[setting] = min(out.survived[setting], mark)
    return stable
