"""The update of a learner that moves only the weights of active features: they are gathered, updated and put back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.basis import Basis, vector_offsets
from rlrun.compiler import Constant
from rlrun.engine.arrays import WIDTH
from rlrun.engine.layout import Layout
from rlrun.experience.transition import Vector
from rlrun.values import Array


class _Gatherer:
    """For one set of features."""

    room: Constant[int]
    offsets: Constant[dict[str, int]]
    short_fields: Constant[tuple[int, ...]]

    def __init__(self, name: str, basis: Basis, whole: Layout, short: Layout, backend: Backend) -> None:
        update = whole.update
        self.basis, self.room = basis, short.sizes[name]
        # A kernel adds up a few numbers in order, so zeros after them change nothing, and a fixed count is faster.
        self.is_padded = self.room < WIDTH
        self.offsets = vector_offsets(short, name, lambda vector: backend.may_read(f"t.{vector}"))
        learned = [one for one, role in update.roles.items() if role.is_learned and update.features_of(one) == name]
        self.whole_fields, self.short_fields = tuple(map(whole.offset, learned)), tuple(map(short.offset, learned))
        self.rank = np.zeros(0 if self.is_padded else basis.size, np.int32)  # a weight's place, counted from 1

    def gather(self, vectors: Mapping[str, Vector], state: Array, short: Array, rows: Array) -> Array:
        """Fill the short state and rows. Returns the weights that they hold."""
        touched, count = np.zeros(self.room, int), 0
        for name, vector in vectors.items():
            if name in self.offsets:
                indices, values = self.basis.entries(vector)
                for k in range(len(indices)):
                    place = self._place(indices[k], touched, count)
                    touched[place], rows[self.offsets[name] + place] = indices[k], values[k]
                    count += place == count
        for whole, first in zip(self.whole_fields, self.short_fields, strict=True):
            for k in range(count):
                short[first + k] = state[whole + touched[k]]
        return touched[:count]

    def _place(self, weight: int, touched: Array, count: int) -> int:
        if self.is_padded:
            place = count
            for k in range(self.room):
                if (k < count) & (touched[k] == weight):
                    place = k
            return place
        if self.rank[weight] == 0:
            self.rank[weight] = count + 1
        return int(self.rank[weight] - 1)

    def extent(self, touched: Array) -> Array:
        return np.array([self.room if self.is_padded else len(touched)])

    def scatter(self, touched: Array, short: Array, state: Array) -> None:
        for weight_number in range(len(touched)):
            weight = touched[weight_number]
            for whole, first in zip(self.whole_fields, self.short_fields, strict=True):
                state[whole + weight] = short[first + weight_number]
            if not self.is_padded:
                self.rank[weight] = 0


class GatheredUpdate:
    """`terms` is the most pairs of a state and an action in one transition's vectors."""

    sizes: Constant[tuple[int, int, int, int]]

    def __init__(
        self, backend: Backend, zeros: frozenset[str], whole: Layout, bases: Mapping[str, Basis], terms: int
    ) -> None:
        short = backend.layout({name: terms * basis.features.width for name, basis in bases.items()})
        self.gatherers = tuple(_Gatherer(name, basis, whole, short, backend) for name, basis in bases.items())
        self.kernel = backend.kernel(short, zeros, inlined=all(one.is_padded for one in self.gatherers))
        scalars = sum(role.rank == 0 for role in whole.update.roles.values())  # these come first in a state
        self.sizes = (scalars, short.state_size, short.row_size, short.next_row_size)

    def __call__(self, member: int, state: Array, parameters: Array, numbers: Array, vectors: Any) -> None:
        scalars, state_size, row_size, next_row_size = self.sizes
        short, rows = np.zeros(state_size), np.zeros(row_size + next_row_size)
        short[:scalars] = state[:scalars]
        touched = [one.gather(vectors, state, short, rows) for one in self.gatherers]
        extents = [one.extent(weights) for one, weights in zip(self.gatherers, touched, strict=True)]
        self.kernel(short, parameters, numbers, rows, rows[row_size:], *extents)
        for one, weights in zip(self.gatherers, touched, strict=True):
            one.scatter(weights, short, state)
        state[:scalars] = short[:scalars]
