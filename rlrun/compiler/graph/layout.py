"""Where a kernel finds its inputs.

An update's first five addresses are those of the state, the parameters, the transition's numbers, and two rows of
vectors: those about its first state, and those about its next state.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rlrun.compiler.graph.inputs import MAIN, vector_input
from rlrun.compiler.graph.update import Update
from rlrun.values import Array

STATE, PARAMETERS, NUMBERS, ROW, NEXT_ROW = range(5)
_CACHE_LINE = 64  # bytes


class Place(NamedTuple):
    """Where an input begins, in numbers from one of the kernel's addresses, and what its shape is."""

    address: int
    offset: int
    rank: int = 0
    features: str | None = None


class Layout:
    """The place of each of an update's inputs.

    `sizes` has the length of the vectors on each set of features, and `numbers` the transition's that are given.
    """

    def __init__(self, update: Update, sizes: Mapping[str, int], numbers: Sequence[str]) -> None:
        self.update = update
        self.sizes = dict(sizes)
        self.numbers = tuple(numbers)
        self.places: dict[str, Place] = {}
        self.state_size = self._place(STATE, [f"s.{name}" for name in update.roles])
        self._place(PARAMETERS, [f"p.{name}" for name in update.parameters])
        self._place(NUMBERS, [f"t.{name}" for name in numbers])
        row = []
        next_row = []
        for features in sizes:
            for name in update.vectors:
                if name.endswith("_next"):
                    next_row.append(vector_input(name, features))
                else:
                    row.append(vector_input(name, features))
        self.row_size = self._place(ROW, row)
        self.next_row_size = self._place(NEXT_ROW, next_row)

    def _place(self, address: int, names: list[str]) -> int:
        """Put some inputs one after another behind an address, and return how many numbers they take."""
        offset = 0
        for name in names:
            rank, features = self.update.inputs[name]
            self.places[name] = Place(address, offset, rank, features)
            offset += self.sizes[features or MAIN] ** rank
        return offset

    def offset(self, field: str) -> int:
        """Where a field begins in a state."""
        return self.places[f"s.{field}"].offset

    @property
    def total_offsets(self) -> Array:
        """Where each of the update's running totals lies in a state."""
        return np.array([self.offset(total) for total in self.update.totals], int)

    def view(self, name: str, memory: Array) -> Array:
        """A view of an input, in memory whose last axis starts at the input's address."""
        place = self.places[name]
        shape = (self.sizes[place.features or MAIN],) * place.rank
        entries = memory[..., place.offset : place.offset + math.prod(shape)]
        return entries.reshape(memory.shape[:-1] + shape)

    def field(self, name: str, states: Array) -> Array:
        """A view of one field of a state, or of each of several."""
        return self.view(f"s.{name}", states)

    def own_fields(self, states: Array) -> dict[str, Array]:
        """Copies of the fields that the learner itself declares."""
        return {name: self.field(name, states).copy() for name in self.update.own_roles}


def aligned_zeros(*shape: int, dtype: type[np.number] = np.float64) -> Array:
    """Zeros that start at a cache line. NumPy's do not, and SIMD loads that straddle two lines take twice as long."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)
