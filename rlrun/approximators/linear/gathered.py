"""The update of a learner that moves only the weights of active features: they are gathered, updated and put back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis, vector_offsets
from rlrun.compiler import Constant
from rlrun.compiler.graph.arrays import WIDTH
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import Layout
from rlrun.experience.transition import Vector
from rlrun.values import Array


class _Gatherer:
    """For one set of features. The short state holds each weight that a transition touches, once."""

    room: Constant[int]
    offsets: Constant[dict[str, int]]
    short_fields: Constant[tuple[int, ...]]

    def __init__(self, name: str, basis: Basis, whole: Layout, short: Layout, backend: Backend) -> None:
        update = whole.update
        self.basis, self.room = basis, short.sizes[name]
        self.offsets = vector_offsets(short, name, lambda vector: backend.may_read(f"t.{vector}"))
        fields = [one for one in update.roles if update.features_of(one) == name]
        self.learned = [one for one in fields if update.roles[one].is_learned]
        self.whole_fields = tuple(map(whole.offset, self.learned))
        self.short_fields = tuple(map(short.offset, self.learned))

    def load(self, weight: int, place: int, state: Array, short: Array) -> None:
        for whole, first in zip(self.whole_fields, self.short_fields, strict=True):
            short[first + place] = state[whole + weight]

    def store(self, weight: int, place: int, state: Array, short: Array) -> None:
        for whole, first in zip(self.whole_fields, self.short_fields, strict=True):
            state[whole + weight] = short[first + place]


class _ManyWeights(_Gatherer):
    """A weight gets the next free place."""

    def __init__(self, name: str, basis: Basis, whole: Layout, short: Layout, backend: Backend) -> None:
        super().__init__(name, basis, whole, short, backend)
        self.rank = np.zeros(basis.size, np.int32)  # a weight's place, counted from 1

    def gather(self, vectors: Mapping[str, Vector], state: Array, short: Array, rows: Array) -> Array:
        """Fill the short state and rows. Returns the weights that they hold."""
        touched, count = np.zeros(self.room, int), 0
        for name, vector in vectors.items():
            if name in self.offsets:
                indices, values = self.basis.entries(vector)
                for k in range(len(indices)):
                    if self.rank[indices[k]] == 0:
                        self.load(indices[k], count, state, short)
                        touched[count], self.rank[indices[k]] = indices[k], count + 1
                        count += 1
                    rows[self.offsets[name] + self.rank[indices[k]] - 1] = values[k]
        return touched[:count]

    def scatter(self, touched: Array, short: Array, state: Array, vectors: Mapping[str, Vector]) -> None:
        for place in range(len(touched)):
            self.store(touched[place], place, state, short)
            self.rank[touched[place]] = 0


class _FewWeights(_Gatherer):
    """Each entry of each vector has a fixed place, so that all stays in registers, and nothing branches.

    A weight that comes twice counts in its first place. The zeros in its other place change no sum.
    """

    def __init__(self, name: str, basis: Basis, whole: Layout, short: Layout, backend: Backend) -> None:
        super().__init__(name, basis, whole, short, backend)
        moves_along = backend.program.moves_along
        self.moves = {one: any(moves_along(field, f"t.{one}") for field in self.learned) for one in self.offsets}

    def gather(self, vectors: Mapping[str, Vector], state: Array, short: Array, rows: Array) -> Array:
        entries = [
            (self.offsets[name], *self.basis.entry(vector, term, k))
            for name, vector in vectors.items()
            if name in self.offsets
            for term in range(vector.terms)
            for k in range(self.basis.features.width)
        ]
        for place, (offset, weight, value) in enumerate(entries):
            self.load(weight, place, state, short)
            left: Any = value
            for earlier, (_, other, _) in enumerate(entries[:place]):
                rows[offset + earlier] += np.where(other == weight, left, 0.0)
                left = np.where(other == weight, 0.0, left)
            rows[offset + place] = left
        return np.array([weight for _, weight, _ in entries])

    def scatter(self, touched: Array, short: Array, state: Array, vectors: Mapping[str, Vector]) -> None:
        """Last to first, and no further than the learner moves: the next step need not wait for what is left alone."""
        moves = [
            self.moves[name]
            for name, vector in vectors.items()
            if name in self.offsets
            for _ in range(vector.terms * self.basis.features.width)
        ]
        for place, _ in reversed(list(enumerate(moves))):
            if any(moves[place:]):
                self.store(touched[place], place, state, short)


class GatheredUpdate:
    terms: Constant[int]
    sizes: Constant[tuple[int, int, int, int]]

    def __init__(
        self,
        backend: Backend,
        zeros: frozenset[str],
        whole: Layout,
        bases: Mapping[str, Basis],
        mixtures: tuple[str, ...],
    ) -> None:
        read = [name for name in whole.update.vectors if backend.may_read(f"t.{name}")]
        self.terms = sum(bases[MAIN].actions if name in mixtures else 1 for name in read)
        short = backend.layout({name: max(1, self.terms) * basis.features.width for name, basis in bases.items()})
        # A kernel adds up fewer than WIDTH numbers in order, so only then do zeros among them change nothing.
        are_few = max(short.sizes.values()) < WIDTH
        kind = _FewWeights if are_few else _ManyWeights
        self.gatherers = tuple(kind(name, basis, whole, short, backend) for name, basis in bases.items())
        self.kernel = backend.kernel(short, zeros, inlined=are_few)
        scalars = sum(role.rank == 0 for role in whole.update.roles.values())  # these come first in a state
        self.sizes = (scalars, short.state_size, short.row_size, short.next_row_size)
        self.whole = whole

    def complete(self, copies: Array) -> None:
        """In copies of the members' states, mark the traces as unknown: they have no effect, so they are not kept."""
        for name, role in self.whole.update.own_roles.items():
            if role.rank and not role.is_learned:
                self.whole.field(name, copies)[:] = np.nan

    def __call__(self, member: int, state: Array, parameters: Array, numbers: Array, vectors: Any) -> None:
        scalars, state_size, row_size, next_row_size = self.sizes
        short, rows = np.zeros(state_size), np.zeros(row_size + next_row_size)
        short[:scalars] = state[:scalars]
        assert sum(vector.terms for name, vector in vectors.items() if name in self.gatherers[0].offsets) <= self.terms
        touched = [one.gather(vectors, state, short, rows) for one in self.gatherers]
        extents = [np.array([len(weights)]) for weights in touched]
        self.kernel(short, parameters, numbers, rows, rows[row_size:], *extents)
        for one, weights in zip(self.gatherers, touched, strict=True):
            one.scatter(weights, short, state, vectors)
        state[:scalars] = short[:scalars]
