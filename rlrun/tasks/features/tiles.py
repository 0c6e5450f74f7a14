"""Tile coding, with one weight for each tile and no hashing."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.values import Array, Range

MAX_TILES = 20_000_000
TileCount = Annotated[int, Range(1, 1000)]


class Tiles(NamedTuple):
    low: Array
    scale: Array  # tiles per unit
    sides: Array  # tiles along each dimension of one tiling
    shifts: Array  # tilings × dimensions, in tiles
    size: int


def tile_coder(ranges: Array, tilings: int, tiles: int, discrete: Sequence[bool] = ()) -> Tiles:
    """Tiling i is shifted by (i, 3i, 5i, ...) / tilings of a tile. A discrete dimension has a tile for each value."""
    low, high = np.asarray(ranges, dtype=float).T
    whole = np.array(discrete or [False] * len(low))
    tilings = 1 if whole.all() else tilings
    sides = np.where(whole, high - low + 1, tiles + 1).astype(np.int64)
    size = tilings * math.prod(map(int, sides))
    if size > MAX_TILES:
        raise InputError(
            f"{tilings} tilings of {len(low)} dimensions need more than the limit of {MAX_TILES:,} tiles. "
            "Lower task.tiles or task.tilings."
        )
    shifts = np.outer(np.arange(tilings), 2 * np.arange(len(low)) + 1) % tilings / tilings * ~whole
    return Tiles(low.copy(), np.where(whole, 1, tiles / np.where(whole, 1, high - low)), sides, shifts, size)


class TileFeatures:
    """The active tiles of some observations. A simulator's states are the numbers of the slots that hold them."""

    width: Constant[int]
    dimensions: Constant[int]

    def __init__(self, tiles: Tiles, slots: int) -> None:
        self.tiles, self.size = tiles, tiles.size
        self.width, self.dimensions = tiles.shifts.shape
        self.tilings = self.width
        self.columns = np.zeros((slots, self.width), np.int32)

    def store(self, slot: int, observation: Array) -> None:
        """Observations outside the ranges fall into the outermost tiles."""
        tiles, n = self.tiles, self.dimensions
        position = (observation - tiles.low[:n]) * tiles.scale[:n]
        for tiling in range(self.width):
            index = tiling
            for dimension in range(n):
                shifted = position[dimension] + tiles.shifts[tiling, dimension]
                side = tiles.sides[dimension]
                index = index * side + int(min(max(shifted, 0.0), side - 1))
            self.columns[slot, tiling] = index

    def count(self, state: int) -> int:
        return self.width

    def column(self, state: int, k: int) -> int:
        return int(self.columns[state, k])

    def entry(self, state: int, k: int) -> float:
        return 1.0

    def unit_weights(self, states: Array) -> Array:
        return np.full(self.size, 1 / self.tilings)
