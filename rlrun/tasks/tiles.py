"""Tile coding, with one weight for each tile and no hashing."""

import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.jit import inlined
from rlrun.values import Array, Range

MOST_TILES = 20_000_000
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
    if size > MOST_TILES:
        raise InputError(
            f"{tilings} tilings of {len(low)} dimensions need more than the limit of {MOST_TILES:,} tiles. "
            "Lower task.tiles or task.tilings."
        )
    shifts = np.outer(np.arange(tilings), 2 * np.arange(len(low)) + 1) % tilings / tilings * ~whole
    return Tiles(low.copy(), np.where(whole, 1, tiles / np.where(whole, 1, high - low)), sides, shifts, size)


@inlined
def active_tile(tiles: Tiles, observation: Array, tiling: int) -> int:
    """Observations outside the ranges fall into the outermost tiles."""
    index = tiling
    for dimension in range(len(tiles.low)):
        position = (observation[dimension] - tiles.low[dimension]) * tiles.scale[dimension]
        position += tiles.shifts[tiling, dimension]
        last = tiles.sides[dimension] - 1
        index = index * (last + 1) + (int(min(position, last)) if position > 0 else 0)
    return index
