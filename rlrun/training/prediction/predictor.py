"""The loop of one setting that learns by itself, from one stream of transitions."""

from collections.abc import Callable, Sequence

import numpy as np

from rlrun.approximators.linear.dense import Dense
from rlrun.approximators.linear.sparse import Linear
from rlrun.approximators.network.approximator import Networks
from rlrun.compiler.graph.inputs import MAIN
from rlrun.experience.transition import OneAction
from rlrun.training.course import Course
from rlrun.training.measures.recorder import WeightRecorder
from rlrun.training.prediction.emphasis import LateEmphasis
from rlrun.training.prediction.standardized import StandardizedInputs
from rlrun.training.prediction.stream import StreamTransition
from rlrun.training.reward_scale import RewardScale
from rlrun.values import Array, read_only

Error = Callable[[Array], Array]  # from a row for each sample to the error of each
Approximator = Dense | Linear | Networks


class ValueRecorder(WeightRecorder):
    """Keeps the values of some states, which are its `places`."""

    def record_values(self, approximator: Linear | Networks, unit: float) -> None:
        """Keep the values for the time that is due."""
        row = self.recording.numbers[self.timetable.index * len(self.places) :]
        fill_values(approximator, unit, self.places, row)
        self.timetable.tick()


def fill_values(approximator: Linear | Networks, unit: float, states: Array, values: Array) -> None:
    """Write the value of each of some states, where a learned value of 1 is worth `unit`."""
    for index in range(len(states)):
        values[index] = approximator.values(0, states[index])[0] * unit


class Batch:
    """What a predictor has copied at some measurements that follow each other, until they are measured together.

    A *sample* is a copy of its weights, or of its values. The arrays are flat, so one compilation serves any size.
    """

    def __init__(self, length: int, size: int, totals: int) -> None:
        self.samples = np.zeros(length * size)
        self.totals = np.zeros(length * totals)  # of the update, since the measurement before
        self.transitions = np.zeros(length, np.int64)  # and how many went into those


class Predictor:
    """One setting, learning from one stream. Its samples are its weights, or if `states` are given, their values."""

    def __init__(
        self,
        approximator: Approximator,
        transitions: Array,
        errors: Sequence[Error],
        no_state: int,
        states: Array | None = None,
        standardized: StandardizedInputs | None = None,
    ) -> None:
        self.approximator = approximator
        self.transitions = transitions
        self.errors = errors
        self.no_state = no_state
        self.states = None if states is None else read_only(states)
        self.standardized = standardized  # the approximator's inputs, with network.normalize
        self.reward_scale: RewardScale | None = None
        self.reward_index = 0  # among a transition's numbers
        self.position = 0  # in the transitions
        self.last_measured_position = 0

        layout = approximator.layout
        self.layout = layout
        self.total_offsets = read_only(layout.total_offsets)
        # A sample has `size` numbers. It copies them from the learner's state, starting at `first`.
        if states is not None:
            self.first = 0
            self.size = len(states)
        elif layout.update.solves:  # the weights are solved from the whole state afterwards
            self.first = 0
            self.size = layout.state_size
        else:
            self.first = layout.offset("w")
            self.size = layout.sizes[MAIN]

        # For the plots. These keep nothing unless they are replaced.
        emphasis_field = layout.update.emphasis_field
        self.emphasis_offset = layout.offset(emphasis_field) if emphasis_field else None
        self.emphasis = LateEmphasis()
        self.weights = WeightRecorder()
        self.values = ValueRecorder()

    def scale_rewards(self, numbers: tuple[str, ...]) -> None:
        """Have it learn from scaled rewards. `numbers` names those of a transition, and the last must be gamma."""
        self.reward_scale = RewardScale()
        self.reward_index = numbers.index("reward")

    @property
    def value_unit(self) -> float:
        """What a learned value of 1 is worth in the units of the task."""
        if self.reward_scale is None:
            return 1.0
        return self.reward_scale.sd

    def run(self, batch: Batch, batch_start: Array, course: Course) -> None:
        """Learn and fill the batch, as far as the course allows. Its times are measurements, as is `batch_start[0]`."""
        self.weights.timetable.find_next()
        self.values.timetable.find_next()
        state = self.approximator.state(0)
        last_position = self.position + course.steps
        while course.reached[0] < course.until:
            measurement = course.reached[0] + 1
            while not self._has_reached(measurement):
                if self.position == last_position or course.halt[0]:
                    return
                self._learn(state)
            index = measurement - batch_start[0]
            self._fill_sample(batch.samples[index * self.size :], measurement, state)
            self._fill_totals(batch, index, state)
            self._record(measurement)
            course.reached[0] = measurement

    def _has_reached(self, measurement: int) -> bool:
        return self.position == len(self.transitions) or self.transitions[self.position].measurement > measurement

    def _learn(self, state: Array) -> None:
        transition: StreamTransition = self.transitions[self.position]
        has_next_state = transition.next_state != self.no_state
        x = OneAction(self._slot_of(transition.state), 0)
        x_next = OneAction(self._slot_of(transition.next_state), 0, scale=float(has_next_state))
        self.approximator.update(0, self._numbers_of(transition), {"x": x, "x_next": x_next})
        if self.emphasis_offset is not None and self.position >= self.emphasis.first:
            self.emphasis.add(transition.state, 0, state[self.emphasis_offset])
        self.position += 1

    def _numbers_of(self, transition: StreamTransition) -> Array:
        if self.reward_scale is None:
            return transition.numbers
        numbers = transition.numbers.copy()  # other settings share the transition
        numbers[self.reward_index] = self.reward_scale.scaled(numbers[self.reward_index], gamma=numbers[-1])
        return numbers

    def _slot_of(self, state: int) -> int:
        """The number by which the approximator knows a state."""
        if self.standardized is None:
            return state
        return self.standardized.slot_of(state)

    def _fill_sample(self, sample: Array, measurement: int, state: Array) -> None:
        if self.standardized is not None:
            self.standardized.refresh_measured()
        if self.states is None:
            for k in range(self.size):
                sample[k] = state[self.first + k]
        else:
            assert not isinstance(self.approximator, Dense)
            fill_values(self.approximator, self.value_unit, self.states, sample)

    def _fill_totals(self, batch: Batch, index: int, state: Array) -> None:
        for k in range(len(self.total_offsets)):
            batch.totals[index * len(self.total_offsets) + k] = state[self.total_offsets[k]]
            state[self.total_offsets[k]] = 0.0
        batch.transitions[index] = self.position - self.last_measured_position
        self.last_measured_position = self.position

    def _record(self, measurement: int) -> None:
        if self.weights.timetable.due == measurement:
            self.weights.record(self.approximator.memory)
        if self.states is not None and self.values.timetable.due == measurement:
            assert not isinstance(self.approximator, Dense)
            self.values.record_values(self.approximator, self.value_unit)

    def errors_of(self, samples: Array, first: int) -> Array:
        """Return each error of each sample, as samples × errors. The samples begin at the measurement `first`."""
        return np.column_stack([error(samples) for error in self.errors])

    def fields(self) -> dict[str, Array]:
        """Return copies of the learner's fields."""
        fields = {name: by_weight_set[0] for name, by_weight_set in self.approximator.fields().items()}
        if self.layout.update.solves:
            return fields | {"w": self.solved(self.approximator.state(0)[None, : self.size])[0]}
        for name, role in self.layout.update.own_roles.items():
            if role.rank == 1 and name in fields:
                fields[name] = fields[name].ravel()  # it may have an axis for its one action
        return fields

    def solved(self, states: Array) -> Array:
        """Return the weights that solve each row's state, or NaN where that state has overflowed."""
        is_finite = np.isfinite(states).all(axis=-1, keepdims=True)
        solvable = np.where(is_finite, states, 0)
        state = self.layout.update.state(lambda name: self.layout.field(name, solvable))
        return np.where(is_finite, state.solve(), np.nan)
