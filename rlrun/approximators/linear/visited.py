"""Which weights on a set of features an in-place update must visit, as an extent for the array kernel."""

from collections.abc import Mapping

import numpy as np

from rlrun.compiler.graph.arrays import WIDTH
from rlrun.values import Array

_PRUNE_EVERY = 16  # updates, unless the list has doubled before that


class ActiveBlocks:
    """Lists the blocks of WIDTH weights where something can happen, for each weight set.

    A block stays listed while a `moving` field is not 0 in it. A field in `decays` is left behind instead, and catches
    up by a power of its factor when its block is listed again. Fields are given by where they begin in a state.
    """

    def __init__(self, size: int, weight_sets: int, moving: list[int], decays: Mapping[int, float]) -> None:
        self.blocks = size // WIDTH
        self.moving = tuple(moving)
        self.decaying = tuple(decays)
        self.factors = tuple(float(factor) for factor in decays.values())
        self.extents = np.zeros(weight_sets * (self.blocks + 1), np.int64)
        self.left_at = np.zeros(weight_sets * self.blocks * len(decays), np.int64)  # the update when each was dropped
        self.updates = np.zeros(weight_sets, np.int64)
        self.after_pruning = np.zeros(weight_sets, np.int64)  # how many blocks the last pruning left

    def extent(self, weight_set: int) -> Array:
        """The count of a weight set's listed blocks, and then their numbers in rising order."""
        return self.extents[weight_set * (self.blocks + 1) :]

    def add_all(self) -> None:
        """List every block, before the first update."""
        extents = self.extents.reshape(-1, self.blocks + 1)
        extents[:, 0] = self.blocks
        extents[:, 1:] = np.arange(self.blocks)

    def add(self, weight_set: int, block: int, state: Array) -> None:
        """List a block, if it is not listed yet. The weights after the last whole block are visited anyway."""
        extent = self.extent(weight_set)
        count = extent[0]
        place = _place_of(block, extent)
        is_listed = place <= count and extent[place] == block
        if is_listed or block == self.blocks:
            return
        for position in reversed(range(place, count + 1)):
            extent[position + 1] = extent[position]
        extent[0] = count + 1
        extent[place] = block
        self._catch_up(weight_set, block, state)

    def _catch_up(self, weight_set: int, block: int, state: Array) -> None:
        for first, factor in zip(self.decaying, self.factors, strict=True):
            missed_updates = self.updates[weight_set] - self.left_at[weight_set * self.blocks + block]
            pending = factor ** float(missed_updates)
            for index in range(first + block * WIDTH, first + (block + 1) * WIDTH):
                if state[index] != 0:
                    state[index] *= pending

    def catch_up_all(self, weight_set: int, state: Array) -> None:
        """Give a copy of a weight set's state the decay that its unlisted blocks still lack."""
        if not self.decaying:
            return
        extent = self.extent(weight_set)
        listed = extent[1 : extent[0] + 1]
        for block in np.setdiff1d(np.arange(self.blocks), listed):
            self._catch_up(weight_set, block, state)

    def after_update(self, weight_set: int, state: Array) -> None:
        """Drop the blocks that have come to rest, but only so often that it costs less than the updates do."""
        self.updates[weight_set] += 1
        has_doubled = self.extent(weight_set)[0] > 2 * self.after_pruning[weight_set]
        if has_doubled or self.updates[weight_set] % _PRUNE_EVERY == 0:
            self._prune(weight_set, state)

    def _prune(self, weight_set: int, state: Array) -> None:
        extent = self.extent(weight_set)
        kept = 0
        for position in range(1, extent[0] + 1):
            block = extent[position]
            if self._moves(block, state):
                kept += 1
                extent[kept] = block
            elif self.decaying:
                self.left_at[weight_set * self.blocks + block] = self.updates[weight_set]
        extent[0] = kept
        self.after_pruning[weight_set] = kept

    def _moves(self, block: int, state: Array) -> bool:
        moves = False
        for first in self.moving:
            entries = state[first + block * WIDTH :][:WIDTH]
            moves |= (entries != 0).any()
        return moves


def _place_of(block: int, extent: Array) -> int:
    """Where a block is in an extent, or where it belongs. This is a binary search."""
    low = 1
    high = extent[0] + 1
    while low < high:
        middle = (low + high) >> 1
        if extent[middle] < block:
            low = middle + 1
        else:
            high = middle
    return low


class AllFeatures:
    """Takes the place of `ActiveBlocks` where each step must visit every weight."""

    def __init__(self, size: int) -> None:
        self.count = np.array([size])

    def extent(self, weight_set: int) -> Array:
        """The count of all weights."""
        return self.count

    def add(self, weight_set: int, block: int, state: Array) -> None:
        """Do nothing, since every block is visited."""

    def catch_up_all(self, weight_set: int, state: Array) -> None:
        """Do nothing, since no decay is put off."""

    def after_update(self, weight_set: int, state: Array) -> None:
        """Do nothing, since no block is ever dropped."""


Visited = ActiveBlocks | AllFeatures
