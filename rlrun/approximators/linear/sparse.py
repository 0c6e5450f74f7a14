"""Linear values over sparse features. A step costs what it touches, however many weights there are."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis
from rlrun.approximators.linear.changes import AllWeights, ChangedWeights
from rlrun.approximators.linear.gathered import GatheredUpdate
from rlrun.approximators.linear.in_place import InPlaceUpdate
from rlrun.approximators.linear.visited import ActiveBlocks, AllFeatures, Visited
from rlrun.approximators.magnitude import largest_magnitude
from rlrun.approximators.shape import Features, Shape
from rlrun.compiler import Constant, Separate
from rlrun.compiler.graph.idle import Idle
from rlrun.compiler.graph.inputs import vector_input
from rlrun.compiler.graph.layout import aligned_zeros
from rlrun.experience.transition import Vector
from rlrun.tasks.features.observations import Observations
from rlrun.tasks.features.tables import OneHot
from rlrun.values import Array


class _Readable(NamedTuple):
    """A field whose values can be asked for."""

    basis: Basis
    offset: int  # in a state


class Linear:
    """An approximator whose weight sets all lie in `memory`.

    Where weights are gathered, each weight of all the sets lies side by side, so that one SIMD instruction can update
    several heads. Otherwise the sets lie one after another.

    `initial` has the starting weights of some fields. They broadcast to weight sets × features × actions.
    """

    memory: Separate[Array]
    spacing: Constant[int]  # from one number of a state to its next

    def __init__(
        self,
        backend: Backend,
        features: Mapping[str, Features],
        shape: Shape,
        setting: Array,
        initial: Mapping[str, Array],
    ) -> None:
        update = backend.update
        bases = {name: _basis(features[name], shape.actions) for name in update.feature_sets}
        self.shape = shape
        self.layout = backend.layout({name: basis.size for name, basis in bases.items()})
        self.numbers = backend.numbers
        parameters = update.per_tiling(setting, {name: one.tilings for name, one in features.items()})
        self.parameters = tuple(parameters.tolist())  # unlike an array's entries, these stay in registers
        self.readable = {}
        for name in ("w", shape.acting):
            self.readable[name] = _Readable(bases[update.features_of(name)], self.layout.offset(name))

        zeros = update.zeros(setting)
        if not shape.has_x_next:
            zeros |= {vector_input("x_next", name) for name in bases}
        self.updater = self._updater(backend, zeros, bases, started=initial.keys())

        all_sets = 2 * shape.weight_sets if shape.has_targets else shape.weight_sets
        self.memory = aligned_zeros(all_sets * self.layout.state_size)
        self.is_side_by_side = isinstance(self.updater, GatheredUpdate) and shape.weight_sets > 1
        self.spacing = all_sets if self.is_side_by_side else 1
        self.stride = self.layout.state_size
        self.set_weights(self.memory, initial)

        self.changes: ChangedWeights | AllWeights = AllWeights(self.readable["w"].basis.size)
        if shape.has_targets and isinstance(self.updater, GatheredUpdate):
            self.changes = ChangedWeights(self.readable["w"].basis)

    def _updater(
        self, backend: Backend, zeros: frozenset[str], bases: Mapping[str, Basis], started: Collection[str]
    ) -> GatheredUpdate | InPlaceUpdate:
        """The cheapest update that is exact for this setting. The fields in `started` do not begin at 0."""
        idle = None
        if not backend.use_numpy:
            program = backend.given_zero(zeros)
            if program.is_sparse:
                return GatheredUpdate(backend, zeros, self.layout, bases, self.shape.mixtures)
            idle = program.idle
        visited = {name: self._visited(name, basis, idle, started) for name, basis in bases.items()}
        return InPlaceUpdate(backend, zeros, self.layout, bases, visited)

    def _visited(self, features: str, basis: Basis, idle: Idle | None, started: Collection[str]) -> Visited:
        """What keeps track of the weights that an in-place update visits, on one set of features."""
        if idle is None:
            return AllFeatures(basis.size)
        update = self.layout.update
        parameters = {f"p.{name}": value for name, value in zip(update.parameters, self.parameters, strict=True)}
        # A power rounds differently from its steps, and in a table the last digit can decide a tie between actions.
        may_put_off_decays = not isinstance(basis.features, OneHot)
        moving = []
        decays = {}
        for name in idle.moving:
            if update.features_of(name) != features:
                continue
            if may_put_off_decays and name in idle.decays and name not in self.readable:
                decays[self.layout.offset(name)] = idle.decay(name, parameters)
            else:
                moving.append(name)
        blocks = ActiveBlocks(basis.size, self.shape.weight_sets, [self.layout.offset(name) for name in moving], decays)
        if any(name in started for name in moving):
            blocks.add_all()
        return blocks

    def set_weights(self, memory: Array, initial: Mapping[str, Array]) -> None:
        """Write some fields' weights into its memory or a copy of that, for the targets too."""
        for states in self._all_states(memory).reshape(-1, self.shape.weight_sets, self.stride):
            for name, weights in initial.items():
                self._view(name, states)[:] = weights

    def state(self, weight_set: int) -> Array:
        """A view that begins with a weight set's state."""
        if self.is_side_by_side:
            return self.memory[weight_set :: self.spacing]
        return self.memory[weight_set * self.stride :]

    def values(self, weight_set: int, state: int, field: str = "") -> Array:
        """The value of each action in a state, by the acting field's weights or by those of `field`."""
        readable = self.readable[field or self.shape.acting]
        return readable.basis.values(self.state(weight_set)[readable.offset :], state)

    def value(self, weight_set: int, vector: Vector) -> float:
        """The dot product of w with one of a transition's vectors."""
        w = self.readable["w"]
        return w.basis.dot(self.state(weight_set)[w.offset :], vector)

    def update(self, weight_set: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        """Apply the learner to one transition. `numbers` are those named in `self.numbers`."""
        self.updater(weight_set, self.state(weight_set), np.array(self.parameters), numbers, vectors)
        self.changes.note(vectors)

    def copy_to_targets(self) -> None:
        """Copy each weight set's w to its target."""
        offset = self.readable["w"].offset
        for weight_set in range(self.shape.weight_sets):
            target = self.shape.weight_sets + weight_set
            self.changes.copy(self.state(weight_set)[offset:], self.state(target)[offset:])
        self.changes.clear()

    def largest_weight(self) -> float:
        """The largest absolute value in any weight set's w, or inf if one is NaN."""
        w = self.readable["w"]
        largest = 0.0
        for weight_set in range(self.shape.weight_sets):
            largest = largest_magnitude(self.state(weight_set)[w.offset :][: w.basis.size], largest)
        return largest

    def fields(self) -> dict[str, Array]:
        """Copies of the learner's fields, with a row for each weight set. A vector is features × actions."""
        states = self._states(self.memory).copy()
        self.updater.complete(states)
        fields = self.layout.own_fields(states)
        for name, values in fields.items():
            if values.ndim == 2:
                fields[name] = values.reshape(len(states), -1, self.shape.actions)
        return fields

    def weight_places(self, field: str) -> Array:
        """Where in `memory` each of a field's weights lies, as weight sets × features × actions."""
        places = np.arange(len(self.memory), dtype=np.int32)
        return self._view(field, self._states(places))

    def _states(self, memory: Array) -> Array:
        """A view with a row for each weight set, without the targets."""
        return self._all_states(memory)[: self.shape.weight_sets]

    def _all_states(self, memory: Array) -> Array:
        """A view with a row for each weight set, and then one for each target."""
        if self.is_side_by_side:
            return memory.reshape(self.stride, -1).T
        return memory.reshape(-1, self.stride)

    def _view(self, field: str, states: Array) -> Array:
        return self.layout.field(field, states).reshape(len(states), -1, self.shape.actions)


def _basis(features: Features, actions: int) -> Basis:
    assert not isinstance(features, Observations)
    return Basis(features, actions)
