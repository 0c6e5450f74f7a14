"""Gymnasium's spaces, as the flat vectors that an agent works with, and the checks on what an environment returns."""

import math
import reprlib
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.features.tiles import Tiles, tile_coder
from rlrun.values import Array

MAX_BOARD_CELLS = 4096
_UNBOUNDED = 1e30  # some environments state the largest float32 for "no bound"
_ROUNDING = 1e-6  # a Box's bounds are often float32, while its values are worked out in float64
_SHORTEN = "Register a wrapper that turns it into a short vector."


class _Part(NamedTuple):
    """One array of an observation."""

    shape: tuple[int, ...]
    low: Array
    high: Array
    discrete: bool
    whole_board: bool  # a Box of whole numbers with several axes
    allowed: list[tuple[float, float]]

    def read(self, observation: Any) -> list[float]:
        if type(observation) is int and not self.shape and self.allowed[0][0] <= observation <= self.allowed[0][1]:
            return [observation]  # the usual discrete value, which needs no array
        array = np.asarray(observation)
        if array.shape != self.shape and array.squeeze().shape != tuple(size for size in self.shape if size != 1):
            raise ValueError(f"its shape is {array.shape}, not {self.shape}")
        values: list[float] = array.ravel().tolist()
        for index, (low, high) in enumerate(self.allowed):
            value = values[index]
            if not low <= value <= high:
                hint = " (task.ranges replaces wrong bounds)" if math.isfinite(value) and not self.discrete else ""
                raise ValueError(f"{value} is out of bounds{hint}")
        if (self.discrete or self.whole_board) and array.dtype.kind not in "biu" and any(value % 1 for value in values):
            raise ValueError("it must hold whole numbers")
        return values


class _Parts(NamedTuple):
    """A Dict or a Tuple."""

    by_key: "dict[Any, _Part | _Parts]"

    def read(self, observation: Any) -> list[float]:
        if len(observation) != len(self.by_key):
            raise ValueError(f"it has {len(observation)} parts, not {len(self.by_key)}")
        values = []
        for key, part in self.by_key.items():
            values += part.read(observation[key])
        return values


class Observations:
    """With `own_ranges`, the user's ranges replace a Box's bounds, so any finite value may be observed."""

    def __init__(self, space: Any, id: str, own_ranges: bool = False) -> None:
        self._space, self._id, self._own_ranges = space, id, own_ranges
        self._parts: list[_Part] = []
        self._reader = self._split(space)
        self.size = sum(len(part.low) for part in self._parts)

    def _split(self, space: Any) -> _Part | _Parts:
        from gymnasium import spaces

        if isinstance(space, spaces.Dict | spaces.Tuple):
            items = space.items() if isinstance(space, spaces.Dict) else enumerate(space)
            return _Parts({key: self._split(part) for key, part in items})
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            count = space.n if isinstance(space, spaces.Discrete) else space.nvec
            low, high = space.start, space.start + (count - 1)
        elif isinstance(space, spaces.MultiBinary):
            low, high = np.zeros(space.shape), np.ones(space.shape)
        elif isinstance(space, spaces.Box):
            low, high = space.low, space.high
        else:
            raise InputError(
                f"{self._id} observes {type(space).__name__}, and rlrun takes vectors, small boards and discrete "
                f"values, alone or in a Dict or Tuple. {_SHORTEN}"
            )
        shape, is_box = np.shape(low), isinstance(space, spaces.Box)
        if len(shape) > 1 and math.prod(shape) > MAX_BOARD_CELLS:
            raise InputError(
                f"{self._id} observes an image or array of shape {shape}, and a board may have at most "
                f"{MAX_BOARD_CELLS:,} numbers. {_SHORTEN}"
            )
        low, high = np.ravel(low).astype(float), np.ravel(high).astype(float)
        least, most = low, high
        if is_box and self._own_ranges:
            least, most = np.minimum(low, -sys.float_info.max), np.maximum(high, sys.float_info.max)
        elif is_box:
            least, most = low - _ROUNDING * np.maximum(1, abs(low)), high + _ROUNDING * np.maximum(1, abs(high))
        allowed = list(zip(least.tolist(), most.tolist(), strict=True))
        whole_board = is_box and len(shape) > 1 and not np.issubdtype(space.dtype, np.floating)
        self._parts.append(_Part(shape, low, high, not is_box, whole_board, allowed))
        return self._parts[-1]

    def flatten(self, observation: Any) -> list[float]:
        try:
            return self._reader.read(observation)
        except (ValueError, TypeError, LookupError) as error:
            cause = str(error) if isinstance(error, ValueError) else repr(error)
            raise InputError(
                f"{self._id} returned the observation {_shown(observation)}, which is not in its space "
                f"{self._space}: {cause}."
            ) from error

    def tiles(self, ranges: list[list[float]] | None, tilings: int, tiles: int) -> Tiles:
        stated = np.concatenate([np.stack([part.low, part.high], axis=1) for part in self._parts])
        bounds = tiled_ranges(stated, ranges, self._id)
        widths = bounds[:, 1] - bounds[:, 0]
        owners = [part for part in self._parts for _ in part.low]
        discrete = [
            part.discrete or width == 0 or (part.whole_board and width <= tiles)
            for part, width in zip(owners, widths, strict=True)
        ]
        try:
            return tile_coder(bounds, tilings, tiles, discrete)
        except InputError as error:
            if all(len(part.shape) <= 1 for part in self._parts):
                raise
            raise InputError(
                f"{self._id} observes an image or board of {len(bounds)} numbers, too many for tiles. {_SHORTEN}"
            ) from error


def tiled_ranges(bounds: Array, ranges: list[list[float]] | None, id: str) -> Array:
    """The user's ranges, or else the observations' own bounds."""
    shown = (f"[{low:.3g},{high:.3g}]" if high - low < _UNBOUNDED else "[LOW,HIGH]" for low, high in bounds)
    example = f'"task.ranges=[{",".join(shown)}]"'
    if ranges is not None:
        if len(ranges) != len(bounds) or any(len(pair) != 2 or pair[0] >= pair[1] for pair in ranges):
            raise InputError(
                f"task.ranges needs a low and a higher value for each of the {len(bounds)} numbers that "
                f"{id} observes, as in {example}."
            )
        bounds = np.array(ranges, float)
    if len(unbounded := np.flatnonzero(~(bounds[:, 1] - bounds[:, 0] < _UNBOUNDED))):
        raise InputError(
            f"{id} states no bounds for its observations {', '.join(map(str, unbounded))} (counted from 0), "
            f"and tiles need them. Give {example}, with your own values for LOW and HIGH."
        )
    return bounds


class Actions:
    def __init__(self, space: Any, id: str) -> None:
        from gymnasium import spaces

        self._space, self.limits = space, None
        if isinstance(space, spaces.Discrete):
            self._first = int(space.start)
            self.names = tuple(str(space.start + action) for action in range(space.n))
        elif isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
            self.limits = np.array([space.low.ravel(), space.high.ravel()], float)
            self.names = tuple(map(str, range(space.low.size)))
        else:
            raise InputError(
                f"{id} takes actions from {space}, and rlrun needs a Discrete space or a bounded Box of floats. "
                "Register a wrapper that gives it one."
            )

    def read(self, numbers: tuple[float, ...]) -> Any:
        if self.limits is None:
            return int(numbers[0]) + self._first
        return np.array(numbers, self._space.dtype).reshape(self._space.shape)


def read_reset(returned: Any, id: str) -> Any:
    """The observation."""
    if not isinstance(returned, tuple | list) or len(returned) != 2 or not isinstance(returned[1], Mapping | None):
        raise InputError(f"{id}: reset must return an observation and an info dict, not {_shown(returned)}.")
    return returned[0]


def read_step(returned: Any, id: str) -> tuple[Any, float, bool, bool]:
    """The observation, the reward, and whether the episode is terminated or truncated."""
    try:
        observation, reward, terminated, truncated, _ = returned
        terminated, truncated = bool(terminated), bool(truncated)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{id}: step must return an observation, a reward, terminated (true or false), truncated (likewise) and "
            f"an info dict, not {_shown(returned)}."
        ) from error
    try:
        number = reward if isinstance(reward, (float, int)) else np.asarray(reward).item()
        if math.isfinite(number):
            return observation, number, terminated, truncated
    except (TypeError, ValueError):
        pass
    raise InputError(f"{id} returned the reward {_shown(reward)}, but a reward must be one finite number.")


def _shown(value: Any) -> str:
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
