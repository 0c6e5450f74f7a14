"""The update of a learner that moves only the weights of active features: they are gathered, updated and put back.

The kernel works on a *short* state, which holds only the weights that the transition touches. A weight's *place* is
its position there, and its *index* is its position in the whole state.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis, vector_offsets, vectors_read
from rlrun.compiler import Constant
from rlrun.compiler.graph.arrays import WIDTH
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import Layout
from rlrun.experience.transition import Vector
from rlrun.values import Array

_MAX_FIXED_PLACES = 64  # of a sole vector. The code is written out for each


class _Gatherer:
    """Moves the weights on one set of features between the whole state and the short one."""

    room: Constant[int]
    offsets: Constant[dict[str, int]]
    short_fields: Constant[tuple[int, ...]]

    def __init__(
        self, features: str, basis: Basis, whole: Layout, short: Layout, backend: Backend, vectors: list[str]
    ) -> None:
        update = whole.update
        self.basis = basis
        self.room = short.sizes[features]
        self.offsets = vector_offsets(vectors, short, features)
        self.learned = []
        for field, role in update.roles.items():
            if role.is_learned and role.rank > 0 and update.features_of(field) == features:
                self.learned.append(field)
        self.whole_fields = tuple(whole.offset(field) for field in self.learned)
        self.short_fields = tuple(short.offset(field) for field in self.learned)

    def load(self, index: int, place: int, state: Array, short: Array) -> None:
        """Copy one weight of each learned field into the short state."""
        for whole_start, short_start in zip(self.whole_fields, self.short_fields, strict=True):
            short[short_start + place] = state[whole_start + index]

    def store(self, index: int, place: int, state: Array, short: Array) -> None:
        """Copy one weight of each learned field back into the whole state."""
        for whole_start, short_start in zip(self.whole_fields, self.short_fields, strict=True):
            state[whole_start + index] = short[short_start + place]


class _ManyWeights(_Gatherer):
    """A weight gets the next free place, the first time that it comes up."""

    def __init__(
        self, features: str, basis: Basis, whole: Layout, short: Layout, backend: Backend, vectors: list[str]
    ) -> None:
        super().__init__(features, basis, whole, short, backend, vectors)
        self.rank = np.zeros(basis.size, np.int32)  # each weight's place, counted from 1. It is 0 if it has none

    def gather(self, vectors: Mapping[str, Vector], state: Array, short: Array, rows: Array) -> Array:
        """Fill the short state and rows. Returns the index of the weight in each place."""
        touched = np.zeros(self.room, int)
        count = 0
        for name, vector in vectors.items():
            if name in self.offsets:
                indices, values = self.basis.entries(vector)
                for k in range(len(indices)):
                    index = indices[k]
                    if self.rank[index] == 0:
                        self.load(index, count, state, short)
                        touched[count] = index
                        count += 1
                        self.rank[index] = count
                    rows[self.offsets[name] + self.rank[index] - 1] = values[k]
        return touched[:count]

    def scatter(self, touched: Array, short: Array, state: Array, vectors: Mapping[str, Vector]) -> None:
        """Put the weights back, and free their places."""
        for place in range(len(touched)):
            self.store(touched[place], place, state, short)
            self.rank[touched[place]] = 0


class _Entry(NamedTuple):
    """One entry of one of a transition's vectors."""

    vector_name: str
    first_place: int  # of its vector's entries
    weight_index: int
    value: float


class _FewWeights(_Gatherer):
    """Each entry of each vector has a fixed place, so that all stays in registers, and nothing branches.

    A weight that comes twice counts in its first place. The zeros in its other place change no sum.
    The compiler writes out each round of a loop over a list, so the loops here cost nothing.
    """

    def __init__(
        self, features: str, basis: Basis, whole: Layout, short: Layout, backend: Backend, vectors: list[str]
    ) -> None:
        super().__init__(features, basis, whole, short, backend, vectors)
        self.moves = {}  # whether the learner moves along each vector
        for name in self.offsets:
            self.moves[name] = any(backend.program.moves_along(field, f"t.{name}") for field in self.learned)

    def _entries(self, vectors: Mapping[str, Vector]) -> list[_Entry]:
        """The entry in each place."""
        width = self.basis.features.width
        entries: list[_Entry] = []
        for name, vector in vectors.items():
            if name in self.offsets:
                places = range(vector.terms * width)
                own = [self._entry(name, len(entries), vector, n // width, n % width) for n in places]
                entries = entries + own  # compiled code cannot change a list in place
        return entries

    def _entry(self, name: str, first_place: int, vector: Vector, term: int, k: int) -> _Entry:
        weight_index, value = self.basis.entry(vector, term, k)
        return _Entry(name, first_place, weight_index, value)

    def gather(self, vectors: Mapping[str, Vector], state: Array, short: Array, rows: Array) -> Array:
        """Fill the short state and rows. Returns the index of the weight in each place."""
        entries = self._entries(vectors)
        for place, entry in enumerate(entries):
            self.load(entry.weight_index, place, state, short)
            row_start = self.offsets[entry.vector_name]
            unplaced: float | Array = entry.value
            for earlier_place, earlier in enumerate(entries[: entry.first_place]):  # no vector has a weight twice
                is_same_weight = earlier.weight_index == entry.weight_index
                rows[row_start + earlier_place] += np.where(is_same_weight, unplaced, 0.0)
                unplaced = np.where(is_same_weight, 0.0, unplaced)
            rows[row_start + place] = unplaced
        return np.array([entry.weight_index for entry in entries])

    def scatter(self, touched: Array, short: Array, state: Array, vectors: Mapping[str, Vector]) -> None:
        """Put the weights back, from last to first so that a weight's first place wins.

        Places after the last that the learner moves are left out, so the next step need not wait for them.
        """
        places = 0
        moved_places = 0
        for name, vector in vectors.items():
            if name in self.offsets:
                places += vector.terms * self.basis.features.width
                if self.moves[name]:
                    moved_places = places
        for place in reversed(range(moved_places)):
            self.store(touched[place], place, state, short)


class GatheredUpdate:
    """Applies a learner to a transition, by way of a short state. `whole` is the layout of the real state."""

    terms: Constant[int]  # the most that a transition's vectors have together
    scalars: Constant[int]  # how many there are. They come first in both states
    state_size: Constant[int]
    row_size: Constant[int]
    next_row_size: Constant[int]

    def __init__(
        self,
        backend: Backend,
        zeros: frozenset[str],
        whole: Layout,
        bases: Mapping[str, Basis],
        mixtures: tuple[str, ...],
    ) -> None:
        self.whole = whole
        vectors = vectors_read(backend, zeros)
        self.terms = 0
        for name in vectors:
            self.terms += bases[MAIN].actions if name in mixtures else 1
        short = backend.layout({name: max(1, self.terms) * basis.features.width for name, basis in bases.items()})
        # A kernel adds up fewer than WIDTH numbers in order, so only then do zeros among them change nothing.
        # A sole vector has no weight twice, and so no such zeros.
        places = max(short.sizes.values())
        are_few = places < WIDTH or (self.terms == 1 and places <= _MAX_FIXED_PLACES)
        kind = _FewWeights if are_few else _ManyWeights
        self.gatherers = tuple(kind(name, basis, whole, short, backend, vectors) for name, basis in bases.items())
        self.kernel = backend.kernel(short, zeros, inlined=are_few)
        self.scalars = sum(role.rank == 0 for role in whole.update.roles.values())
        self.state_size = short.state_size
        self.row_size = short.row_size
        self.next_row_size = short.next_row_size

    def complete(self, copies: Array) -> None:
        """In copies of the states, mark the traces as unknown: they have no effect, so they are not kept."""
        for name, role in self.whole.update.own_roles.items():
            if role.rank > 0 and not role.is_learned:
                self.whole.field(name, copies)[:] = np.nan

    def __call__(
        self, weight_set: int, state: Array, parameters: Array, numbers: Array, vectors: Mapping[str, Vector]
    ) -> None:
        """Apply the learner to one transition."""
        short = np.zeros(self.state_size)
        rows = np.zeros(self.row_size + self.next_row_size)
        short[: self.scalars] = state[: self.scalars]
        terms = sum(vector.terms for name, vector in vectors.items() if name in self.gatherers[0].offsets)
        assert terms <= self.terms
        touched = [gatherer.gather(vectors, state, short, rows) for gatherer in self.gatherers]
        extents = [np.array([len(indices)]) for indices in touched]
        self.kernel(short, parameters, numbers, rows, rows[self.row_size :], *extents)
        for gatherer, indices in zip(self.gatherers, touched, strict=True):
            gatherer.scatter(indices, short, state, vectors)
        state[: self.scalars] = short[: self.scalars]
