"""Gymnasium's spaces, as the flat vectors that an agent works with."""

from collections.abc import Iterator
from functools import reduce
from operator import getitem
from typing import Any, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.tiles import Tiles, tile_coder
from rlrun.values import Array

_UNBOUNDED = 1e30  # some environments state the largest float32 for "no bound"
_SUPPORTED = "rlrun takes vectors and discrete values, alone or in a Dict or Tuple"


class _Part(NamedTuple):
    path: tuple[Any, ...]  # the keys that lead to it
    low: Array
    high: Array
    discrete: bool


class Observations:
    def __init__(self, space: Any, id: str) -> None:
        self._id = id
        self._parts = list(self._split(space, ()))

    def _split(self, space: Any, path: tuple[Any, ...]) -> Iterator[_Part]:
        from gymnasium import spaces

        if isinstance(space, spaces.Dict | spaces.Tuple):
            for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
                yield from self._split(part, (*path, key))
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            count = space.n if isinstance(space, spaces.Discrete) else space.nvec
            yield _Part(path, np.ravel(space.start), np.ravel(space.start + count - 1), True)
        elif isinstance(space, spaces.MultiBinary):
            yield _Part(path, np.zeros(space.shape).ravel(), np.ones(space.shape).ravel(), True)
        elif isinstance(space, spaces.Box) and len(space.shape) <= 1:
            yield _Part(path, space.low.ravel(), space.high.ravel(), False)
        else:
            what = (
                f"an image or array of shape {space.shape}" if isinstance(space, spaces.Box) else type(space).__name__
            )
            raise InputError(
                f"{self._id} observes {what}, and {_SUPPORTED}. Register a wrapper that turns it into a short vector."
            )

    def flatten(self, observation: Any) -> Any:
        if len(self._parts) == 1 and not self._parts[0].path:
            return observation
        return np.concatenate([np.ravel(reduce(getitem, part.path, observation)) for part in self._parts])

    def tiles(self, ranges: list[list[float]] | None, tilings: int, tiles: int) -> Tiles:
        bounds = np.concatenate([np.stack([part.low, part.high], axis=1) for part in self._parts], dtype=float)
        discrete = [part.discrete for part in self._parts for _ in part.low]
        shown = (f"[{low:.3g},{high:.3g}]" if high - low < _UNBOUNDED else "[LOW,HIGH]" for low, high in bounds)
        example = f"'task.ranges=[{','.join(shown)}]'"
        if ranges is not None:
            if len(ranges) != len(bounds) or any(len(pair) != 2 or pair[0] >= pair[1] for pair in ranges):
                raise InputError(
                    f"task.ranges needs a low and a higher value for each of the {len(bounds)} numbers that "
                    f"{self._id} observes, as in {example}."
                )
            bounds = np.array(ranges, float)
        if len(unbounded := np.flatnonzero(~(bounds[:, 1] - bounds[:, 0] < _UNBOUNDED))):
            raise InputError(
                f"{self._id} states no bounds for its observations {', '.join(map(str, unbounded))} (counted from 0), "
                f"and tiles need them. Give {example}, with your own values for LOW and HIGH."
            )
        return tile_coder(bounds, tilings, tiles, list(discrete | (bounds[:, 0] == bounds[:, 1])))


class Actions:
    def __init__(self, space: Any, id: str) -> None:
        from gymnasium import spaces

        self._space, self.limits = space, None
        if isinstance(space, spaces.Discrete):
            self.names = tuple(str(space.start + action) for action in range(space.n))
        elif isinstance(space, spaces.Box) and space.is_bounded() and np.issubdtype(space.dtype, np.floating):
            self.limits = np.array([space.low.ravel(), space.high.ravel()], float)
            self.names = tuple(map(str, range(space.low.size)))
        else:
            raise InputError(
                f"{id} takes actions from {space}, and rlrun needs a Discrete space or a bounded Box of floats. "
                "Register a wrapper that gives it one."
            )

    def read(self, port: Array) -> Any:
        if self.limits is None:
            return int(port[0]) + int(self._space.start)
        return port.astype(self._space.dtype).reshape(self._space.shape)
