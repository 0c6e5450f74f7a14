"""Where a kernel finds its inputs.

An update's first five addresses are those of the state, the parameters, the transition's numbers, and two rows of
vectors: those about its first state, and those about its next state.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rlrun.compiler.graph.update import MAIN, Update, vector_input
from rlrun.values import Array

STATE, PARAMETERS, NUMBERS, ROW, NEXT_ROW = range(5)
_CACHE_LINE = 64


class Place(NamedTuple):
    address: int
    offset: int
    rank: int = 0
    features: str | None = None


class Layout:
    """`sizes` has the length of the vectors on each set of features, and `numbers` the transition's that are given."""

    def __init__(self, update: Update, sizes: Mapping[str, int], numbers: Sequence[str]) -> None:
        self.update, self.sizes, self.numbers = update, dict(sizes), tuple(numbers)
        self.places: dict[str, Place] = {}
        vectors = [(name, vector_input(name, features)) for features in sizes for name in update.vectors]
        self.state_size = self._place(STATE, [f"s.{name}" for name in update.roles])
        self._place(PARAMETERS, [f"p.{name}" for name in update.parameters])
        self._place(NUMBERS, [f"t.{name}" for name in numbers])
        self.row_size = self._place(ROW, [full for name, full in vectors if not name.endswith("_next")])
        self.next_row_size = self._place(NEXT_ROW, [full for name, full in vectors if name.endswith("_next")])

    def _place(self, address: int, names: list[str]) -> int:
        offset = 0
        for name in names:
            self.places[name] = place = Place(address, offset, *self.update.inputs[name])
            offset += self.sizes[place.features or MAIN] ** place.rank
        return offset

    def offset(self, field: str) -> int:
        return self.places[f"s.{field}"].offset

    @property
    def total_offsets(self) -> Array:
        return np.array(list(map(self.offset, self.update.totals)), int)

    def view(self, name: str, memory: Array) -> Any:
        """An input, out of memory whose last axis starts at the input's address."""
        place = self.places[name]
        n = self.sizes[place.features or MAIN]
        return memory[..., place.offset : place.offset + n**place.rank].reshape(memory.shape[:-1] + (n,) * place.rank)

    def field(self, name: str, states: Array) -> Any:
        return self.view(f"s.{name}", states)

    def own_fields(self, states: Array) -> dict[str, Array]:
        """Copies of the learner's own."""
        return {name: self.field(name, states).copy() for name in self.update.own_roles}


def aligned_zeros(*shape: int) -> Array:
    """They start at a cache line. NumPy's do not, and SIMD loads that straddle two lines take twice as long."""
    spare = np.zeros(math.prod(shape) + _CACHE_LINE // 8)
    return spare[-spare.ctypes.data % _CACHE_LINE // 8 :][: math.prod(shape)].reshape(shape)
