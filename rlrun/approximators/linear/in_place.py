"""The update of a learner that also moves weights whose features are not active, through a trace or a decay.

The kernel visits only the blocks of weights where something can happen, which is exact. It reads the transition's
vectors from *rows* that are as long as the weights, and all 0 between updates.
"""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis, vector_offsets, vectors_read
from rlrun.approximators.linear.visited import ActiveBlocks, Visited
from rlrun.compiler.graph.arrays import WIDTH
from rlrun.compiler.graph.layout import Layout
from rlrun.experience.transition import Vector
from rlrun.values import Array


class _FeatureSet:
    """The part of the rows that lies on one set of features."""

    def __init__(self, basis: Basis, offsets: dict[str, int], visited: Visited) -> None:
        self.basis = basis
        self.offsets = offsets
        self.visited = visited

    def fill(self, rows: Array, vectors: Mapping[str, Vector], weight_set: int, state: Array) -> None:
        """Write the vectors into the rows, and have their blocks visited."""
        for name, vector in vectors.items():
            if name in self.offsets:
                indices, values = self.basis.entries(vector)
                for k in range(len(indices)):
                    rows[self.offsets[name] + indices[k]] = values[k]
                    self.visited.add(weight_set, indices[k] // WIDTH, state)

    def clear(self, rows: Array, vectors: Mapping[str, Vector]) -> None:
        """Set the entries that `fill` wrote to 0 again."""
        for name, vector in vectors.items():
            if name in self.offsets:
                indices, _ = self.basis.entries(vector)
                for index in indices:
                    rows[self.offsets[name] + index] = 0.0


class InPlaceUpdate:
    """Applies a learner to a transition, in the whole state."""

    def __init__(
        self,
        backend: Backend,
        zeros: frozenset[str],
        layout: Layout,
        bases: Mapping[str, Basis],
        visited: Mapping[str, Visited],
    ) -> None:
        by_blocks = any(isinstance(one, ActiveBlocks) for one in visited.values())
        self.kernel = backend.kernel(layout, zeros, by_blocks)
        self.rows = np.zeros(layout.row_size + layout.next_row_size)
        self.row_size = layout.row_size
        self.sets = []
        vectors = vectors_read(backend, zeros)
        for name, basis in bases.items():
            self.sets.append(_FeatureSet(basis, vector_offsets(vectors, layout, name), visited[name]))

    def __call__(
        self, weight_set: int, state: Array, parameters: Array, numbers: Array, vectors: Mapping[str, Vector]
    ) -> None:
        """Apply the learner to one transition."""
        for features in self.sets:
            features.fill(self.rows, vectors, weight_set, state)
        extents = [features.visited.extent(weight_set) for features in self.sets]
        self.kernel(state, parameters, numbers, self.rows, self.rows[self.row_size :], *extents)
        for features in self.sets:
            features.clear(self.rows, vectors)
        for features in self.sets:
            features.visited.after_update(weight_set, state)

    def complete(self, copies: Array) -> None:
        """Give copies of the states the decay that they still lack."""
        for features in self.sets:
            for weight_set, state in enumerate(copies):
                features.visited.catch_up_all(weight_set, state)
