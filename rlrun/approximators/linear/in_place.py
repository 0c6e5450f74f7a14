"""The update of a learner that also moves weights whose features are not active, through a trace or a decay.

The kernel visits only the blocks of weights where something can happen, which is exact.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rlrun.approximators.backend import Backend
from rlrun.approximators.linear.basis import Basis, vector_offsets
from rlrun.compiler.graph.arrays import WIDTH
from rlrun.compiler.graph.layout import Layout
from rlrun.values import Array


class ActiveBlocks:
    """For one set of features, each member's extent: a count, and then its blocks in rising order.

    A block stays listed while a `moving` field is not 0 in it. A field in `decays` is left behind instead, and catches
    up by a power of its factor when its block is listed again. Fields are given by where they begin in a state.
    """

    def __init__(self, size: int, members: int, moving: list[int], decays: Mapping[int, float]) -> None:
        self.blocks, self.moving = size // WIDTH, tuple(moving)
        self.decaying, self.factors = tuple(decays), tuple(map(float, decays.values()))
        self.extents = np.zeros(members * (self.blocks + 1), np.int64)
        self.left_at = np.zeros(members * self.blocks * len(decays), np.int64)
        self.updates, self.after_pruning = np.zeros((2, members), np.int64)

    def extent(self, member: int) -> Array:
        return self.extents[member * (self.blocks + 1) :]

    def add(self, member: int, block: int, state: Array) -> None:
        extent = self.extent(member)
        low, high = 1, extent[0] + 1
        while low < high:
            middle = (low + high) >> 1
            if extent[middle] < block:
                low = middle + 1
            else:
                high = middle
        if block == self.blocks or (low <= extent[0] and extent[low] == block):
            return
        for position in reversed(range(low, extent[0] + 1)):
            extent[position + 1] = extent[position]
        extent[0], extent[low] = extent[0] + 1, block
        self._catch_up(member, block, state)

    def _catch_up(self, member: int, block: int, state: Array) -> None:
        for first, factor in zip(self.decaying, self.factors, strict=True):
            pending = factor ** float(self.updates[member] - self.left_at[member * self.blocks + block])
            for index in range(first + block * WIDTH, first + (block + 1) * WIDTH):
                if state[index] != 0:
                    state[index] *= pending

    def catch_up_all(self, member: int, state: Array) -> None:
        extent = self.extent(member)
        for block in np.setdiff1d(np.arange(self.blocks), extent[1 : extent[0] + 1]) if self.decaying else ():
            self._catch_up(member, block, state)

    def after_update(self, member: int, state: Array) -> None:
        """Drop the blocks that have come to rest, but only so often that it costs less than the updates do."""
        extent, kept = self.extent(member), 0
        self.updates[member] += 1
        if extent[0] <= 2 * self.after_pruning[member] and self.updates[member] % 16:
            return
        for position in range(1, extent[0] + 1):
            block = extent[position]
            if self._moves(block, state):
                kept += 1
                extent[kept] = block
            elif self.decaying:
                self.left_at[member * self.blocks + block] = self.updates[member]
        extent[0] = self.after_pruning[member] = kept

    def _moves(self, block: int, state: Array) -> bool:
        moves = False
        for first in self.moving:
            moves |= (state[first + block * WIDTH :][:WIDTH] != 0).any()
        return moves


class AllFeatures:
    """In place of `ActiveBlocks`, where each step must visit every weight."""

    def __init__(self, size: int) -> None:
        self.count = np.array([size])

    def extent(self, member: int) -> Array:
        return self.count

    def add(self, member: int, block: int, state: Array) -> None:
        return

    def after_update(self, member: int, state: Array) -> None:
        return


class InPlaceUpdate:
    def __init__(
        self,
        backend: Backend,
        zeros: frozenset[str],
        layout: Layout,
        bases: Mapping[str, Basis],
        visited: Mapping[str, ActiveBlocks | AllFeatures],
    ) -> None:
        by_blocks = any(isinstance(one, ActiveBlocks) for one in visited.values())
        self.kernel = backend.kernel(layout, zeros, by_blocks)
        self.rows, self.row_size = np.zeros(layout.row_size + layout.next_row_size), layout.row_size
        offsets = {name: vector_offsets(layout, name, lambda vector: backend.may_read(f"t.{vector}")) for name in bases}
        self.sets = tuple((bases[name], offsets[name], visited[name]) for name in bases)

    def __call__(self, member: int, state: Array, parameters: Array, numbers: Array, vectors: Any) -> None:
        self._lay(member, state, vectors, clears=False)
        extents = [visited.extent(member) for _, _, visited in self.sets]
        self.kernel(state, parameters, numbers, self.rows, self.rows[self.row_size :], *extents)
        self._lay(member, state, vectors, clears=True)
        for _, _, visited in self.sets:
            visited.after_update(member, state)

    def complete(self, copies: Array) -> None:
        """Give copies of the members' states the decay that they still lack."""
        for _, _, visited in self.sets:
            if isinstance(visited, ActiveBlocks):
                for member, state in enumerate(copies):
                    visited.catch_up_all(member, state)

    def _lay(self, member: int, state: Array, vectors: Any, clears: bool) -> None:
        for basis, offsets, visited in self.sets:
            for name, vector in vectors.items():
                if name in offsets:
                    indices, values = basis.entries(vector)
                    for k in range(len(indices)):
                        self.rows[offsets[name] + indices[k]] = 0.0 if clears else values[k]
                        if not clears:
                            visited.add(member, indices[k] // WIDTH, state)
