"""Linear state values over a table whose rows the kernel reads as they are."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.experience.transition import Vector
from rlrun.values import Array


class Dense:
    """`rows` has each state's features on all sets, and a last row of zeros."""

    def __init__(self, backend: Backend, layout: Layout, rows: Array, setting: Array, start: Array) -> None:
        self.layout, self.numbers, self.kernel = layout, backend.numbers, backend.kernel(layout)
        self.rows, self.stride = rows.ravel(), rows.shape[1]
        self.parameters, self.memory = setting.copy(), aligned_zeros(len(start))
        self.memory[:] = start
        self.extents = tuple(np.array([size]) for size in layout.sizes.values())

    def state(self, member: int) -> Array:
        return self.memory

    def fields(self) -> dict[str, Array]:
        return self.layout.own_fields(self.memory[None])

    def update(self, member: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        x, x_next = (self.rows[vectors[name].state * self.stride :] for name in ("x", "x_next"))
        self.kernel(self.memory, self.parameters, numbers, x, x_next, *self.extents)
