"""Tile coding, with one weight for each tile and no hashing.

A *tiling* is a grid over the observations, and a *tile* is one of its cells. Each tiling is shifted a little from the
others, and an observation makes one tile of each active.
"""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from rlrun.compiler import Constant, Separate
from rlrun.errors import InputError
from rlrun.values import Array, Range, read_only

MAX_TILES = 20_000_000
TileCount = Annotated[int, Range(1, 1000)]


class Tiles(NamedTuple):
    """Where the tiles of all tilings lie."""

    low: Array  # where each dimension's range starts
    scale: Array  # tiles per unit
    sides: Array  # tiles along each dimension of one tiling
    shifts: Array  # tilings × dimensions, in tiles
    size: int  # the number of all tiles


def tile_coder(ranges: Array, tilings: int, tiles: int, discrete: Sequence[bool] = ()) -> Tiles:
    """Lay out tilings over some ranges. Tiling i is shifted by (i, 3i, 5i, ...) / tilings of a tile.

    Args:
        ranges: The lowest and highest value of each dimension.
        tilings: How many there are. If every dimension is discrete, one is enough.
        tiles: How many span each range. A tiling has one more, to make up for its shift.
        discrete: Which dimensions hold whole numbers. Those have a tile for each value, and no shift.
    """
    low, high = np.asarray(ranges, dtype=float).T
    dimensions = len(low)
    is_discrete = np.array(discrete) if discrete else np.zeros(dimensions, bool)
    if is_discrete.all():
        tilings = 1

    sides = np.where(is_discrete, high - low + 1, tiles + 1).astype(np.int64)
    size = tilings * math.prod(sides.tolist())  # Python's whole numbers cannot overflow
    if size > MAX_TILES:
        raise InputError(
            f"{tilings} tilings of {dimensions} dimensions need more than the limit of {MAX_TILES:,} tiles. "
            "Lower task.tiles or task.tilings."
        )

    scale = np.ones(dimensions)
    scale[~is_discrete] = tiles / (high - low)[~is_discrete]
    odd_numbers = 2 * np.arange(dimensions) + 1
    shifts = np.outer(np.arange(tilings), odd_numbers) % tilings / tilings
    shifts[:, is_discrete] = 0
    return Tiles(low.copy(), scale, sides, shifts, size)


class TileFeatures:
    """`SparseFeatures` that hold the active tiles of some observations. A state is the number of the slot of one."""

    width: Constant[int]
    dimensions: Constant[int]
    shifts: Constant[Array]  # dimensions × tilings
    first_tiles: Constant[Array]  # the number of each tiling's
    columns: Separate[Array]

    def __init__(self, tiles: Tiles, slots: int) -> None:
        self.tiles = tiles
        self.size = tiles.size
        self.tilings, self.dimensions = tiles.shifts.shape
        self.width = self.tilings
        self.shifts = read_only(np.ascontiguousarray(tiles.shifts.T))
        # Tiles are counted in floats, since more CPUs can work on several of those at once.
        tiles_per_tiling = tiles.size / self.tilings
        self.first_tiles = read_only(tiles_per_tiling * np.arange(self.tilings))
        self.strides = read_only(tiles_per_tiling / np.cumprod(tiles.sides))  # from a tile to the next, by dimension
        self.last_positions = read_only(tiles.sides - 1.0)
        self.columns = np.zeros((slots, self.width), np.int32)

    def store(self, slot: int, observation: Array) -> None:
        """Put an observation's active tiles into a slot. One outside the ranges falls into the outermost tiles."""
        tiles = self.tiles
        n = self.dimensions  # slicing by a constant tells the compiler the vectors' length
        position = (observation - tiles.low[:n]) * tiles.scale[:n]
        indices = self.first_tiles.copy()
        for dimension in range(n):
            shifted = position[dimension] + self.shifts[dimension]
            within = np.minimum(np.where(shifted > 0, shifted, 0.0), self.last_positions[dimension])
            indices += np.floor(within) * self.strides[dimension]
        self.columns[slot] = indices

    def freeze(self) -> None:
        """Say that no more observations will be stored."""
        self.columns = read_only(self.columns)

    def count(self, state: int) -> int:
        return self.width

    def column(self, state: int, k: int) -> int:
        return int(self.columns[state, k])

    def entry(self, state: int, k: int) -> float:
        return 1.0

    def unit_weights(self, states: Array) -> Array:
        return np.full(self.size, 1 / self.tilings)
