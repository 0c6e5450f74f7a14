"""Linear state values over a table whose rows the kernel reads as they are."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.compiler.graph.inputs import MAIN
from rlrun.compiler.graph.layout import Layout, aligned_zeros
from rlrun.experience.transition import Vector
from rlrun.values import Array, read_only


class Dense:
    """An approximator with one weight set, which begins as the state `start`.

    `rows` has each state's features on all sets. A finite task's last row is zeros.
    """

    def __init__(self, backend: Backend, layout: Layout, rows: Array, setting: Array, start: Array) -> None:
        self.layout = layout
        self.numbers = backend.numbers
        self.kernel = backend.kernel(layout)
        self.rows = read_only(rows.ravel())
        self.stride = rows.shape[1]
        self.w_offset = None if layout.update.solves else layout.offset("w")
        self.w_size = layout.sizes[MAIN]
        self.parameters = setting.copy()
        self.memory = aligned_zeros(len(start))
        self.memory[:] = start
        self.extents = tuple(np.array([size]) for size in layout.sizes.values())

    def state(self, weight_set: int) -> Array:
        """The memory of the learner's state."""
        return self.memory

    def values(self, weight_set: int, state: int) -> Array:
        """The value w·x of a state, as that of its one action. A learner that solves for w has none."""
        assert self.w_offset is not None
        x = self.rows[state * self.stride :]
        value = 0.0
        for j in range(self.w_size):
            value += self.memory[self.w_offset + j] * x[j]
        return np.array([value])

    def fields(self) -> dict[str, Array]:
        """Copies of the learner's fields, each with one row."""
        return self.layout.own_fields(self.memory[None])

    def weight_places(self, field: str) -> Array:
        """Where in `memory` each of a field's weights lies."""
        return self.layout.field(field, np.arange(len(self.memory), dtype=np.int32))

    def update(self, weight_set: int, numbers: Array, vectors: Mapping[str, Vector]) -> None:
        """Apply the learner to one transition. `numbers` are those named in `self.numbers`."""
        x = self.rows[vectors["x"].state * self.stride :]
        x_next = self.rows[vectors["x_next"].state * self.stride :]
        self.kernel(self.memory, self.parameters, numbers, x, x_next, *self.extents)
