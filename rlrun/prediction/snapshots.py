"""Runs one setting in the array form. Its weights are copied at each tick, and measured in batches by BLAS."""

from collections.abc import Iterator

import numpy as np

from rlrun.engine.layout import Layout
from rlrun.jit import call_kernel, compiled, flush_subnormals
from rlrun.learners.rule import EMPHASIS_ERROR
from rlrun.prediction.clock import DIVERGENCE, Clock, Readings
from rlrun.prediction.course import Course
from rlrun.prediction.measures import errors
from rlrun.values import Array

BATCH_NUMBERS = 2**18


def snapshots(
    kernel: int,
    layout: Layout,
    course: Course,
    setting: Array,
    ticks: Array,
    halt: Array,
    estimates: Array | None = None,
) -> Iterator[tuple[Array, Array]]:
    """In batches of ticks: each question's weights, and the emphasis errors summed since the tick before.

    `estimates`, if given, is filled with the learner's emphasis at each transition.
    """
    rule, n, state = layout.rule, len(course.tables.kept[0]), course.start(layout)
    size = state.shape[1] if rule.solves else layout.field("w").offset(n) + n
    tally = layout.field(EMPHASIS_ERROR).numbers if rule.measures_emphasis else -1
    estimate = layout.field(rule.emphasis_field).numbers if rule.emphasis_field else 0
    watched = (tally, estimate, np.empty(0) if estimates is None else estimates)
    batch, position = max(1, BATCH_NUMBERS // (size * len(state))), 0
    for first in range(0, len(ticks), batch):
        wanted = ticks[first : first + batch]
        copies = np.zeros((len(wanted), len(state), size))
        position = _advance(
            kernel, course.events, position, course.tables.rows, n, state, setting, wanted, copies, *watched, halt
        )
        emphasis = copies[:, :, tally].sum(axis=1) if tally >= 0 else np.zeros(len(wanted))
        yield _solved(layout, copies, n) if rule.solves else layout.field("w").view(copies, n), emphasis
        if halt[0]:
            return


def _solved(layout: Layout, copies: Array, n: int) -> Array:
    finite = np.isfinite(copies).all(axis=-1, keepdims=True)
    copies = np.where(finite, copies, 0)
    state = layout.rule.state_type(*(layout.field(name).view(copies, n) for name in layout.rule.own_roles))
    return np.where(finite, state.solve(), np.nan)


def run_each(
    kernel: int, layout: Layout, course: Course, clock: Clock, settings: Array, halt: Array, early_stop: bool
) -> Readings:
    tables, marks = course.tables, clock.marks
    questions, measures = tables.triangles.shape[:2]
    readings = Readings.blank(measures, len(settings), len(marks))
    ticks = np.arange(marks[-1] + 1)
    for index, setting in enumerate(settings):
        error, emphasis, done = np.zeros((measures, len(ticks))), np.zeros(len(ticks)), 0
        for w, emphasis_sums in snapshots(kernel, layout, course, setting.copy(), ticks, halt):
            batch = slice(done, done := done + len(w))
            for measure in range(measures):
                error[measure, batch] = sum(errors(tables.triangle(q, measure), w[:, q]) for q in range(questions))
            emphasis[batch] = emphasis_sums
            stable = (error[0, batch] <= DIVERGENCE * max(questions, error[0, 0])) & np.isfinite(emphasis_sums)
            if not stable.all():
                mark = np.searchsorted(marks, batch.start + stable.argmin())
                readings.survived[index] = min(readings.survived[index], mark)
                if early_stop:
                    break
        readings.error[:, index] = error[:, marks]
        readings.area[:, index, 1:] = np.add.reduceat(error[:, :-1], marks[:-1], axis=1)
        readings.emphasis[index, 1:] = np.add.reduceat(emphasis[1:], marks[:-1])
    return readings


@compiled
def _advance(
    kernel: int,
    events: Array,
    position: int,
    table: Array,
    n: int,
    state: Array,
    setting: Array,
    ticks: Array,
    copies: Array,
    tally: int,
    estimate: int,
    estimates: Array,
    halt: Array,
) -> int:
    flush_subnormals(True)
    for index in range(len(ticks)):
        while position < len(events) and events[position].tick <= ticks[index] and not halt[0]:
            event = events[position]
            row = table.ctypes.data + event.question * table.strides[0]
            x, x_next = row + event.state * table.strides[1], row + event.next_state * table.strides[1]
            step = events.ctypes.data + position * events.itemsize
            call_kernel(kernel, state[event.question].ctypes.data, setting.ctypes.data, step, x, x_next, n)
            if len(estimates):
                estimates[position] = state[event.question, estimate]
            position += 1
        for q in range(len(state)):
            for column in range(copies.shape[2]):
                copies[index, q, column] = state[q, column]
            if tally >= 0:
                state[q, tally] = 0
    flush_subnormals(False)
    return position
