"""Runs one setting at a time. What it has learned is copied at each measurement, and measured in batches by BLAS."""

from collections.abc import Callable, Sequence

import numpy as np

from rlrun.approximators.linear.dense import Dense
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.compiler import compiled
from rlrun.compiler.graph.inputs import MAIN
from rlrun.experience.transition import OneAction
from rlrun.training.measures.schedule import Readings
from rlrun.training.measures.scores import ERROR_LIMIT
from rlrun.training.prediction.config import PredictionConfig
from rlrun.training.prediction.stream import StreamTransition
from rlrun.values import Array

BATCH_NUMBERS = 2**18  # in the snapshots that are measured together

Error = Callable[[Array], Array]  # from a row for each snapshot to the error of each


class Predictor:
    """One setting, learning from one stream of transitions.

    A *snapshot* is a copy of its weights, or if `states` are given, of its values in those states.
    """

    def __init__(
        self,
        approximator: Dense | Linear | Networks,
        transitions: Array,
        errors: Sequence[Error],
        no_state: int,
        states: Array | None = None,
    ) -> None:
        self.approximator = approximator
        self.transitions = transitions
        self.errors = errors
        self.no_state = no_state
        self.states = states
        self.position = 0  # in the transitions

        layout = approximator.layout
        self.layout = layout
        self.total_offsets = layout.total_offsets
        # A snapshot has `size` numbers. It copies them from the learner's state, starting at `first`.
        if states is not None:
            self.first = 0
            self.size = len(states)
        elif layout.update.solves:  # the weights are solved from the whole state afterwards
            self.first = 0
            self.size = layout.state_size
        else:
            self.first = layout.offset("w")
            self.size = layout.sizes[MAIN]

        emphasis_field = layout.update.emphasis_field
        self.emphasis_offset = layout.offset(emphasis_field) if emphasis_field else None
        self.recorded_emphasis = np.zeros(0)

    def record_emphasis(self) -> None:
        """From now on, keep the learner's emphasis at each transition in `recorded_emphasis`."""
        self.recorded_emphasis = np.zeros(len(self.transitions))

    def snapshots(self, measurements: Array, use_numpy: bool, halt: Array) -> tuple[Array, Array]:
        """Learn up to each measurement in turn. Return the snapshots there, and the update's totals in between."""
        snapshots = np.zeros((len(measurements), self.size))
        totals = np.zeros((len(measurements), len(self.total_offsets)))
        compiled(Predictor._fill_snapshots, use_numpy)(self, measurements, snapshots.ravel(), totals.ravel(), halt)
        if self.layout.update.solves:
            snapshots = self._solved(snapshots)
        return snapshots, totals

    def fields_at(self, measurement: int, use_numpy: bool, halt: Array) -> dict[str, Array]:
        """Learn up to a measurement, and return the learner's fields there."""
        snapshots, _ = self.snapshots(np.array([measurement]), use_numpy, halt)
        fields = {name: by_weight_set[0] for name, by_weight_set in self.approximator.fields().items()}
        if self.layout.update.solves:
            return fields | {"w": snapshots[0]}
        for name, role in self.layout.update.own_roles.items():
            if role.rank == 1 and name in fields:
                fields[name] = fields[name].ravel()  # it may have an axis for its one action
        return fields

    def _fill_snapshots(self, measurements: Array, snapshots: Array, totals: Array, halt: Array) -> None:
        """The two arrays are flat, so that one compilation serves any number of features."""
        state = self.approximator.state(0)
        for index in range(len(measurements)):
            self._learn_until(measurements[index], state, halt)
            self._copy(state, snapshots[index * self.size :])
            for k in range(len(self.total_offsets)):
                totals[index * len(self.total_offsets) + k] = state[self.total_offsets[k]]
                state[self.total_offsets[k]] = 0.0

    def _learn_until(self, measurement: int, state: Array, halt: Array) -> None:
        while self.position < len(self.transitions) and not halt[0]:
            transition: StreamTransition = self.transitions[self.position]
            if transition.measurement > measurement:
                break
            has_next_state = transition.next_state != self.no_state
            x = OneAction(transition.state, 0)
            x_next = OneAction(transition.next_state, 0, scale=float(has_next_state))
            self.approximator.update(0, transition.numbers, {"x": x, "x_next": x_next})
            if self.emphasis_offset is not None and len(self.recorded_emphasis) > 0:
                self.recorded_emphasis[self.position] = state[self.emphasis_offset]
            self.position += 1

    def _copy(self, state: Array, snapshot: Array) -> None:
        if self.states is None:
            for k in range(self.size):
                snapshot[k] = state[self.first + k]
        else:
            assert not isinstance(self.approximator, Dense)
            for k in range(self.size):
                snapshot[k] = self.approximator.values(0, self.states[k])[0]

    def _solved(self, states: Array) -> Array:
        """The weights that solve each row's state, or NaN where that state has overflowed."""
        is_finite = np.isfinite(states).all(axis=-1, keepdims=True)
        solvable = np.where(is_finite, states, 0)
        state = self.layout.update.state(lambda name: self.layout.field(name, solvable))
        return np.where(is_finite, state.solve(), np.nan)


def run_each(
    config: PredictionConfig,
    predictors_of: Callable[[Array], list[Predictor]],
    settings: Array,
    early_stop: bool,
    halt: Array,
) -> Readings:
    """Let each setting's predictors learn from their streams, and return what was measured."""
    checkpoints = config.schedule.checkpoints
    readings = Readings.blank(len(settings), len(checkpoints), len(config.errors), len(config.backend.update.totals))
    for row, setting in enumerate(settings):
        measured = _Measurements(config, predictors_of(setting))
        measured.take_all(early_stop, halt)
        readings.error[row] = measured.errors[checkpoints]
        readings.area[row, 1:] = np.add.reduceat(measured.errors[:-1], checkpoints[:-1])
        totals = np.add.reduceat(measured.totals[1:], checkpoints[:-1])
        readings.totals[row, 1:, : totals.shape[1]] = totals
        if measured.diverged_at is not None:
            readings.survived[row] = np.searchsorted(checkpoints, measured.diverged_at)
    return readings


class _Measurements:
    """One setting's errors and totals in one run, with a row for each measurement, summed over its predictors."""

    def __init__(self, config: PredictionConfig, predictors: list[Predictor]) -> None:
        self._backend = config.backend
        self._predictors = predictors
        count = config.schedule.checkpoints[-1] + 1
        self.errors = np.zeros((count, len(config.errors)))
        self.totals = np.zeros((count, len(config.backend.update.totals)))
        self.diverged_at: int | None = None

    def take_all(self, early_stop: bool, halt: Array) -> None:
        count = len(self.errors)
        batch_length = max(1, BATCH_NUMBERS // self._predictors[0].size)
        for first in range(0, count, batch_length):
            batch = np.arange(first, min(first + batch_length, count))
            self._take(batch, halt)
            is_sound = self._is_sound(batch)
            if self.diverged_at is None and not is_sound.all():
                self.diverged_at = int(batch[is_sound.argmin()])
            if halt[0] or (early_stop and self.diverged_at is not None):
                return

    def _take(self, batch: Array, halt: Array) -> None:
        for predictor in self._predictors:
            snapshots, totals = predictor.snapshots(batch, self._backend.use_numpy, halt)
            self.errors[batch] += np.column_stack([error(snapshots) for error in predictor.errors])
            self.totals[batch] += totals

    def _is_sound(self, batch: Array) -> Array:
        """Whether, at each measurement, the RMSVE is within its limit and the emphasis error is finite."""
        rmsve = self.errors[:, 0]
        limit = ERROR_LIMIT * max(len(self._predictors), rmsve[0])
        is_sound = rmsve[batch] <= limit
        if self._backend.update.measures_emphasis:
            is_sound &= np.isfinite(self.totals[batch, 0])
        return is_sound
