"""Linear values over sparse features. A step costs what it touches, however many weights there are."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis
from rlrun.approximators.linear.gathered import GatheredUpdate
from rlrun.approximators.linear.in_place import ActiveBlocks, AllFeatures, InPlaceUpdate
from rlrun.approximators.shape import Shape
from rlrun.compiler.graph.program import Idle
from rlrun.experience.transition import Vector
from rlrun.tasks.features.tables import OneHot
from rlrun.values import Array


class Linear:
    """`initial` has the starting weights of some fields. They broadcast to members × features × actions."""

    def __init__(
        self, backend: Backend, features: Mapping[str, Any], shape: Shape, setting: Array, initial: Mapping[str, Array]
    ) -> None:
        update, self.shape = backend.update, shape
        bases = {name: Basis(features[name], shape.actions) for name in update.feature_sets}
        self.layout = backend.layout({name: basis.size for name, basis in bases.items()})
        self.numbers, self.stride = backend.numbers, self.layout.state_size
        self.readers = {
            name: (bases[update.features_of(name)], self.layout.offset(name)) for name in ("w", shape.acting)
        }
        self.parameters = update.per_tiling(setting, {name: one.tilings for name, one in features.items()})
        self.memory = np.zeros(shape.weight_sets * (1 + shape.has_targets) * self.stride)
        for name, weights in initial.items():
            self.weights(name, with_targets=True).reshape(-1, *self.weights(name).shape)[:] = weights
        zeros = update.zeros(setting)
        self.updater: GatheredUpdate | InPlaceUpdate
        if not backend.use_numpy and backend.given_zero(zeros).is_sparse:
            self.updater = GatheredUpdate(backend, zeros, self.layout, bases, shape.mixtures)
        else:
            idle = None if backend.use_numpy else backend.given_zero(zeros).idle
            visited = {name: self._visited(name, basis, idle, list(initial)) for name, basis in bases.items()}
            self.updater = InPlaceUpdate(backend, zeros, self.layout, bases, visited)
        self.changes = Changes(self.readers["w"][0], self.updater) if shape.has_targets else None

    def _visited(
        self, features: str, basis: Basis, idle: Idle | None, started: list[str]
    ) -> ActiveBlocks | AllFeatures:
        if idle is None:
            return AllFeatures(basis.size)
        update, layout = self.layout.update, self.layout
        moving = [name for name in idle.moving if update.features_of(name) == features]
        # A power rounds differently from its steps, and in a table the last digit can decide a tie between actions.
        lazy = [] if isinstance(basis.features, OneHot) else [name for name in idle.decays if name not in self.readers]
        parameters = {f"p.{name}": value for name, value in zip(update.parameters, self.parameters, strict=True)}
        decays = {layout.offset(name): idle.decay(name, parameters) for name in moving if name in lazy}
        blocks = ActiveBlocks(
            basis.size, self.shape.weight_sets, [layout.offset(one) for one in moving if one not in lazy], decays
        )
        if any(name in started and name not in lazy for name in moving):
            blocks.extents.reshape(self.shape.weight_sets, -1)[:] = [blocks.blocks, *range(blocks.blocks)]
        return blocks

    def state(self, member: int) -> Array:
        return self.memory[member * self.stride :]

    def values(self, member: int, state: int, field: str = "") -> Array:
        basis, first = self.readers[field or self.shape.acting]
        return basis.values(self.state(member)[first:], state)

    def update(self, member: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        """`numbers` are those named in `self.numbers`."""
        self.updater(member, self.state(member), self.parameters, numbers, vectors)
        if self.changes is not None:
            self.changes.note(vectors)

    def copy_to_targets(self) -> None:
        assert self.changes is not None
        first, members = self.readers["w"][1], self.shape.weight_sets
        for member in range(members):
            self.changes.copy(self.state(member)[first:], self.state(members + member)[first:])
        self.changes.clear()

    def largest_weight(self) -> float:
        """Of w, or inf if one is NaN."""
        basis, first = self.readers["w"]
        largest = 0.0
        for member in range(self.shape.weight_sets):
            for weight in self.state(member)[first:][: basis.size]:
                largest = max(largest, abs(weight) if weight == weight else np.inf)
        return largest

    def fields(self) -> dict[str, Array]:
        """Copies, with a row for each member. A vector is features × actions."""
        states = self.memory.reshape(-1, self.stride)[: self.shape.weight_sets].copy()
        self.updater.complete(states)
        fields = self.layout.own_fields(states)
        return {
            name: one.reshape(len(one), -1, self.shape.actions) if one.ndim == 2 else one
            for name, one in fields.items()
        }

    def weights(self, field: str, with_targets: bool = False) -> Array:
        """A view, as members × features × actions."""
        states = self.memory.reshape(-1, self.stride)[: None if with_targets else self.shape.weight_sets]
        return self.layout.field(field, states).reshape(len(states), -1, self.shape.actions)


class Changes:
    """The weights that have moved since the last copy to the target network."""

    def __init__(self, basis: Basis, updater: GatheredUpdate | InPlaceUpdate) -> None:
        self.basis, self.is_known = basis, isinstance(updater, GatheredUpdate)
        self.is_listed = np.zeros(basis.size if self.is_known else 0, bool)
        self.listed, self.count = np.zeros(len(self.is_listed), np.int64), 0

    def note(self, vectors: Mapping[str, Vector]) -> None:
        if self.is_known:
            for vector in vectors.values():
                for weight in self.basis.entries(vector)[0]:
                    if not self.is_listed[weight]:
                        self.is_listed[weight], self.listed[self.count] = True, weight
                        self.count += 1

    def copy(self, source: Array, target: Array) -> None:
        for k in range(self.count if self.is_known else self.basis.size):
            weight = self.listed[k] if self.is_known else k
            target[weight] = source[weight]

    def clear(self) -> None:
        for weight in self.listed[: self.count]:
            self.is_listed[weight] = False
        self.count = 0
