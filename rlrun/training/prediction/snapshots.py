"""Runs one setting at a time. What it has learned is copied at each measurement, and measured in batches by BLAS."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler import compiled
from rlrun.compiler.graph.update import MAIN
from rlrun.experience.transition import OneAction
from rlrun.training.measures.schedule import MeasurementSchedule, Readings
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.values import Array

BATCH_NUMBERS = 2**18


class Predictor:
    """One setting on one stream. Its snapshots are its weights, or with `states` its values in those."""

    def __init__(
        self,
        approximator: Any,
        transitions: Array,
        errors: Sequence[Callable[[Array], Array]],
        no_state: int,
        states: Array | None = None,
    ) -> None:
        self.approximator, self.transitions, self.errors, self.states = approximator, transitions, errors, states
        self.layout = layout = approximator.layout
        self.no_state, self.position = no_state, 0
        update = layout.update
        self.first: int = 0 if update.solves else layout.offset("w")
        copied = layout.state_size if update.solves else layout.sizes[MAIN]
        self.size: int = copied if states is None else len(states)
        self.totals = layout.total_offsets
        self.emphasis = layout.offset(update.emphasis_field) if update.emphasis_field else None
        self.estimates = np.zeros(0)  # if it is as long as the stream, this takes the emphasis at each transition

    def snapshots(self, measurements: Array, use_numpy: bool, halt: Array) -> tuple[Array, Array]:
        """At each measurement, with the update's totals since the one before."""
        copies, totals = np.zeros((len(measurements), self.size)), np.zeros((len(measurements), len(self.totals)))
        compiled(Predictor._advance, use_numpy)(self, measurements, copies.ravel(), totals.ravel(), halt)
        return self._solved(copies) if self.layout.update.solves else copies, totals

    def fields_at(self, measurement: int, use_numpy: bool, halt: Array) -> dict[str, Array]:
        snapshot = self.snapshots(np.array([measurement]), use_numpy, halt)[0]
        fields = {name: one[0] for name, one in self.approximator.fields().items()}
        if self.layout.update.solves:
            return fields | {"w": snapshot[0]}
        ranks = {name: role.rank for name, role in self.layout.update.own_roles.items()}
        return {name: one.ravel() if ranks.get(name) == 1 else one for name, one in fields.items()}

    def _advance(self, measurements: Array, copies: Array, totals: Array, halt: Array) -> None:
        approximator, state = self.approximator, self.approximator.state(0)
        for index in range(len(measurements)):
            while self.position < len(self.transitions) and not halt[0]:
                transition = self.transitions[self.position]
                if transition.measurement > measurements[index]:
                    break
                x_next = OneAction(transition.next_state, 0, 1.0 * (transition.next_state != self.no_state))
                approximator.update(0, transition.numbers, {"x": OneAction(transition.state, 0), "x_next": x_next})
                if self.emphasis is not None and len(self.estimates):
                    self.estimates[self.position] = state[self.emphasis]
                self.position += 1
            copy = copies[index * self.size :]
            for k in range(self.size):
                copy[k] = state[self.first + k] if self.states is None else approximator.values(0, self.states[k])[0]
            for k in range(len(self.totals)):
                totals[index * len(self.totals) + k], state[self.totals[k]] = state[self.totals[k]], 0.0

    def _solved(self, copies: Array) -> Array:
        update, finite = self.layout.update, np.isfinite(copies).all(axis=-1, keepdims=True)
        state = update.state(lambda name: self.layout.field(name, np.where(finite, copies, 0)))
        return np.where(finite, state.solve(), np.nan)


def run_each(
    predictors_of: Callable[[Array], list[Predictor]],
    backend: Backend,
    settings: Array,
    schedule: MeasurementSchedule,
    errors: int,
    early_stop: bool,
    halt: Array,
) -> Readings:
    checkpoints, update = schedule.checkpoints, backend.update
    readings = Readings.blank(len(settings), len(checkpoints), errors, len(update.totals))
    for index, setting in enumerate(settings):
        predictors = predictors_of(setting)
        error, totals = np.zeros((checkpoints[-1] + 1, errors)), np.zeros((checkpoints[-1] + 1, len(update.totals)))
        for batch in _batches(len(error), predictors[0].size):
            for predictor in predictors:
                snapshots, own_totals = predictor.snapshots(batch, backend.use_numpy, halt)
                error[batch] += np.column_stack([measure(snapshots) for measure in predictor.errors])
                totals[batch] += own_totals
            limit = ERROR_LIMIT * max(len(predictors), error[0, 0])
            emphasis_error = totals[batch, 0] if update.measures_emphasis else 0.0
            if not (is_sound := (error[batch, 0] <= limit) & np.isfinite(emphasis_error)).all():
                checkpoint = np.searchsorted(checkpoints, batch[is_sound.argmin()])
                readings.survived[index] = min(readings.survived[index], checkpoint)
            if halt[0] or (early_stop and not is_sound.all()):
                break
        readings.error[index] = error[checkpoints]
        readings.area[index, 1:] = np.add.reduceat(error[:-1], checkpoints[:-1])
        readings.totals[index, 1:, : len(update.totals)] = np.add.reduceat(totals[1:], checkpoints[:-1])
    return readings


def _batches(count: int, size: int) -> Iterator[Array]:
    length = max(1, BATCH_NUMBERS // size)
    return (np.arange(first, min(first + length, count)) for first in range(0, count, length))
