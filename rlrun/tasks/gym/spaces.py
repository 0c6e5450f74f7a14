"""Gymnasium's spaces, as the flat vectors that an agent works with, and the checks on what an environment returns."""

import math
import reprlib
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.features.tiles import Tiles, tile_coder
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
    one_hot: bool  # for a network. A MultiBinary is discrete too, but is 0 or 1 already
    whole_board: bool  # a Box of whole numbers with several axes
    allowed: list[tuple[float, float]]

    def read(self, observation: Any, values: list[float]) -> bool:
        """Add its numbers to `values`, and say whether they are in its space. Only a Box's may be outside."""
        if type(observation) is int and not self.shape and self.allowed[0][0] <= observation <= self.allowed[0][1]:
            values.append(observation)  # the usual discrete value, which needs no array
            return True
        array = np.asarray(observation)
        if array.shape != self.shape and array.squeeze().shape != tuple(size for size in self.shape if size != 1):
            raise ValueError(f"its shape is {array.shape}, not {self.shape}")
        numbers: list[float] = array.ravel().tolist()
        is_inside = True
        for index, (low, high) in enumerate(self.allowed):
            number = numbers[index]
            if not low <= number <= high:
                if not math.isfinite(number):
                    raise ValueError(f"{number} is not finite")
                is_inside = False
        may_have_fractions = (self.discrete or self.whole_board) and array.dtype.kind not in "biu"
        if may_have_fractions and any(number % 1 for number in numbers):
            is_inside = False
        if self.discrete and not is_inside:
            raise ValueError("it must hold whole numbers within those bounds")
        values += numbers
        return is_inside


class _Parts(NamedTuple):
    """A Dict or a Tuple."""

    by_key: "dict[Any, _Part | _Parts]"

    def read(self, observation: Any, values: list[float]) -> bool:
        if len(observation) != len(self.by_key):
            raise ValueError(f"it has {len(observation)} parts, not {len(self.by_key)}")
        is_inside = True
        for key, part in self.by_key.items():
            is_inside &= part.read(observation[key], values)
        return is_inside


class Observations:
    def __init__(self, space: Any, id: str) -> None:
        self._space, self._id = space, id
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
        if is_box:
            least = np.maximum(low - _ROUNDING * np.maximum(1, abs(low)), -sys.float_info.max)
            most = np.minimum(high + _ROUNDING * np.maximum(1, abs(high)), sys.float_info.max)
        allowed = list(zip(least.tolist(), most.tolist(), strict=True))
        whole_board = is_box and len(shape) > 1 and not np.issubdtype(space.dtype, np.floating)
        one_hot = isinstance(space, spaces.Discrete | spaces.MultiDiscrete)
        self._parts.append(_Part(shape, low, high, not is_box, one_hot, whole_board, allowed))
        return self._parts[-1]

    def flatten(self, observation: Any, is_used: bool = True) -> list[float]:
        values: list[float] = []
        try:
            is_inside = self._reader.read(observation, values)
        except (ValueError, TypeError, LookupError) as error:
            cause = str(error) if isinstance(error, ValueError) else repr(error)
            raise InputError(
                f"{self._id} returned the observation {_shown(observation)}, which is not in its space "
                f"{self._space}: {cause}."
            ) from error
        if is_used and not is_inside:
            notify(
                f"{self._id} gave observations outside the Box that it declares. A network reads them as they are. "
                "With tiles, those outside task.ranges, which is that Box by default, fall into the outermost tiles."
            )
        return values

    def discrete_values(self) -> dict[int, range]:
        """For each position in the flat observation that holds a Discrete or MultiDiscrete value, what it may be."""
        found, position = {}, 0
        for part in self._parts:
            for low, high in zip(part.low, part.high, strict=True):
                if part.one_hot:
                    found[position] = range(int(low), int(high) + 1)
                position += 1
        return found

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
