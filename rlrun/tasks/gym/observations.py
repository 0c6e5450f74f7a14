"""A Gymnasium environment's observations, as the flat vectors that an agent works with.

A *board* is an array with several axes, such as a small image. `id` is the environment's, for messages.
"""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.features.tiles import Tiles, tile_coder
from rlrun.values import Array, shown

if TYPE_CHECKING:
    from gymnasium import Space

MAX_BOARD_CELLS = 4096
_UNBOUNDED = 1e30  # some environments state the largest float32 for "no bound"
_ROUNDING = 1e-6  # a Box's bounds are often float32, while its values are worked out in float64
_SHORTEN = "Register a wrapper that turns it into a short vector."


class _Part(NamedTuple):
    """One array of an observation."""

    shape: tuple[int, ...]
    low: Array  # the stated bounds of each number
    high: Array
    allowed: list[tuple[float, float]]  # the same with room for rounding, as Python's floats, which compare faster
    is_discrete: bool  # anything but a Box
    is_one_hot: bool  # for a network. A MultiBinary is discrete too, but is 0 or 1 already
    is_board_of_integers: bool

    def read(self, observation: object, values: list[float]) -> bool:
        """Add its numbers to `values`, and say whether they are in its space. Only a Box's may be outside."""
        if type(observation) is int and self.shape == ():  # the usual discrete value, which needs no array
            low, high = self.allowed[0]
            if low <= observation <= high:
                values.append(observation)
                return True

        array = np.asarray(observation)
        if array.shape != self.shape and _squeezed(array.shape) != _squeezed(self.shape):
            raise ValueError(f"its shape is {array.shape}, not {self.shape}")
        numbers: list[float] = array.ravel().tolist()
        is_inside = True
        for index, (low, high) in enumerate(self.allowed):
            number = numbers[index]
            if not low <= number <= high:
                if not math.isfinite(number):
                    raise ValueError(f"{number} is not finite")
                is_inside = False

        must_be_whole = self.is_discrete or self.is_board_of_integers
        if must_be_whole and array.dtype.kind not in "biu" and any(number % 1 != 0 for number in numbers):
            is_inside = False
        if self.is_discrete and not is_inside:
            raise ValueError("it must hold whole numbers within those bounds")
        values += numbers
        return is_inside


class _Group(NamedTuple):
    """A Dict or a Tuple of parts."""

    by_key: dict[str | int, _Part | _Group]

    def read(self, observation: Any, values: list[float]) -> bool:
        """Read each part in turn, as `_Part.read` does."""
        if len(observation) != len(self.by_key):
            raise ValueError(f"it has {len(observation)} parts, not {len(self.by_key)}")
        is_inside = True
        for key, part in self.by_key.items():
            if not part.read(observation[key], values):
                is_inside = False
        return is_inside


class ObservationSpace:
    """An environment's observation space, seen as a flat vector of `size` numbers."""

    def __init__(self, space: Space, id: str) -> None:
        self._space = str(space)  # for messages. The space itself might be of a class that cannot be pickled
        self._id = id
        self._parts: list[_Part] = []
        self._reader = self._split(space)
        self.size = sum(len(part.low) for part in self._parts)

    def _split(self, space: Space) -> _Part | _Group:
        """The reader of a space. Its parts are also added to `_parts`, in the order of the flat vector."""
        from gymnasium import spaces

        if isinstance(space, spaces.Dict):
            return _Group({key: self._split(inner) for key, inner in space.items()})
        if isinstance(space, spaces.Tuple):
            return _Group({position: self._split(inner) for position, inner in enumerate(space)})
        part = _part_of(space, self._id)
        self._parts.append(part)
        return part

    def flatten(self, observation: object, is_used: bool = True) -> list[float]:
        """An observation's numbers. If it `is_used` and lies outside its Box, there is a notice."""
        values: list[float] = []
        try:
            is_inside = self._reader.read(observation, values)
        except (ValueError, TypeError, LookupError) as error:
            cause = str(error) if isinstance(error, ValueError) else repr(error)
            raise InputError(
                f"The observation {shown(observation)} of {self._id} is not in its space {self._space}: {cause}."
            ) from error
        if is_used and not is_inside:
            notify(
                f"{self._id} gave observations outside the Box that it declares. A network reads them as they are. "
                "With tiles, those outside task.ranges, which is that Box by default, fall into the outermost tiles."
            )
        return values

    def discrete_values(self) -> dict[int, range]:
        """For each position in the flat observation that holds a Discrete or MultiDiscrete value, what it may be."""
        bounds = self._bounds()
        found = {}
        for position, part in enumerate(self._part_of_each_number()):
            if part.is_one_hot:
                low, high = bounds[position]
                found[position] = range(int(low), int(high) + 1)
        return found

    def tiles(self, ranges: list[list[float]] | None, tilings: int, tiles: int) -> Tiles:
        """The tiles over the user's `ranges`, or else over the space's own bounds."""
        bounds = tiled_ranges(self._bounds(), ranges, self._id)
        discrete = []
        for part, (low, high) in zip(self._part_of_each_number(), bounds, strict=True):
            has_few_values = part.is_board_of_integers and high - low <= tiles
            discrete.append(part.is_discrete or has_few_values or low == high)
        try:
            return tile_coder(bounds, tilings, tiles, discrete)
        except InputError as error:
            if any(len(part.shape) > 1 for part in self._parts):
                raise InputError(
                    f"{self._id} observes an image or board of {len(bounds)} numbers, too many for tiles. {_SHORTEN}"
                ) from error
            raise

    def _bounds(self) -> Array:
        """A row for each number, with its lowest and highest value."""
        return np.concatenate([np.column_stack([part.low, part.high]) for part in self._parts])

    def _part_of_each_number(self) -> list[_Part]:
        parts = []
        for part in self._parts:
            parts += [part] * len(part.low)
        return parts


def _part_of(space: Space, id: str) -> _Part:
    from gymnasium import spaces

    stated_low, stated_high = _stated_bounds(space, id)
    shape = np.shape(stated_low)
    is_board = len(shape) > 1
    if is_board and math.prod(shape) > MAX_BOARD_CELLS:
        raise InputError(
            f"{id} observes an image or array of shape {shape}, and a board may have at most "
            f"{MAX_BOARD_CELLS:,} numbers. {_SHORTEN}"
        )
    low = np.ravel(stated_low).astype(float)
    high = np.ravel(stated_high).astype(float)

    is_box = isinstance(space, spaces.Box)
    least = low
    most = high
    if is_box:  # the bounds stay finite, so that an infinite number is outside them
        least = np.maximum(low - _ROUNDING * np.maximum(1, abs(low)), -sys.float_info.max)
        most = np.minimum(high + _ROUNDING * np.maximum(1, abs(high)), sys.float_info.max)
    return _Part(
        shape,
        low,
        high,
        allowed=list(zip(least.tolist(), most.tolist(), strict=True)),
        is_discrete=not is_box,
        is_one_hot=isinstance(space, spaces.Discrete | spaces.MultiDiscrete),
        is_board_of_integers=is_box and is_board and not np.issubdtype(space.dtype, np.floating),
    )


def _stated_bounds(space: Space, id: str) -> tuple[ArrayLike, ArrayLike]:
    """The lowest and the highest value of a space that is no Dict or Tuple, in its own shape."""
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        return space.start, space.start + (space.n - 1)
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + (space.nvec - 1)
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    if isinstance(space, spaces.Box):
        return space.low, space.high
    raise InputError(
        f"{id} observes {type(space).__name__}, and rlrun takes vectors, small boards and discrete "
        f"values, alone or in a Dict or Tuple. {_SHORTEN}"
    )


def _squeezed(shape: tuple[int, ...]) -> list[int]:
    """A shape without its axes of length 1."""
    return [length for length in shape if length != 1]


def tiled_ranges(bounds: Array, ranges: list[list[float]] | None, id: str) -> Array:
    """The ranges that tiles are to span: the user's, or else the observations' own bounds, which must be finite."""
    example = _example_of_ranges(bounds)
    if ranges is not None:
        are_intervals = all(len(pair) == 2 and pair[0] < pair[1] for pair in ranges)
        if len(ranges) != len(bounds) or not are_intervals:
            raise InputError(
                f"task.ranges needs a low and a higher value for each of the {len(bounds)} numbers that "
                f"{id} observes, as in {example}."
            )
        bounds = np.array(ranges, float)

    is_bounded = bounds[:, 1] - bounds[:, 0] < _UNBOUNDED
    if not is_bounded.all():
        positions = ", ".join(str(position) for position in np.flatnonzero(~is_bounded))
        raise InputError(
            f"{id} states no bounds for its observations {positions} (counted from 0), "
            f"and tiles need them. Give {example}, with your own values for LOW and HIGH."
        )
    return bounds


def _example_of_ranges(bounds: Array) -> str:
    """The key `task.ranges` as a user would type it, with blanks to fill in where there are no bounds."""
    pairs = []
    for low, high in bounds:
        if high - low < _UNBOUNDED:
            pairs.append(f"[{low:.3g},{high:.3g}]")
        else:
            pairs.append("[LOW,HIGH]")
    return f'"task.ranges=[{",".join(pairs)}]"'
