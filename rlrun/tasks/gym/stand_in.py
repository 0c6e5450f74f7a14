"""A compiled task that stands in for a Gymnasium environment, and takes the same keys as `task=gym`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np

from rlrun.tasks.features.tiles import TileCount, Tiles, tile_coder
from rlrun.tasks.gym.spaces import tiled_ranges
from rlrun.tasks.gym.task import gym, gym_kwargs
from rlrun.tasks.simulator import Simulator
from rlrun.tasks.task import ControlTask, Discount, Task
from rlrun.values import KwargsDefaults, Probability


def stand_in(
    environment_id: str,
    simulator: Callable[..., Simulator],
    bounds: list[list[float]],
    max_steps: int,
    arguments: Mapping[str, Any] = {},
) -> Callable[..., Task | tuple[Task, ...]]:
    """The task's function. With another `task.id`, or any `task.kwargs`, it steps Gymnasium's environment.

    `simulator` takes its `tiles`. `arguments` are the environment's, with their defaults.
    """

    def known_kwargs(values: Mapping[str, Any]) -> Mapping[str, Any]:
        return arguments if values["task.id"] == environment_id else gym_kwargs(values)

    def task(
        id: str | None = environment_id,
        gamma: Discount = 0.99,
        tilings: TileCount = 8,
        tiles: TileCount = 8,
        ranges: list[list[float]] | None = None,
        target_epsilon: Probability = 0.1,
        kwargs: Annotated[dict[str, Any] | None, KwargsDefaults(known_kwargs)] = None,
    ) -> Task | tuple[Task, ...]:
        if id != environment_id or kwargs:
            return gym(id, gamma, tilings, tiles, ranges, target_epsilon, kwargs)
        coder = partial(_tiles, environment_id, bounds, ranges, tilings, tiles)
        return ControlTask(gamma, simulator(tiles=coder), max_steps=max_steps)

    return task


def _tiles(id: str, bounds: list[list[float]], ranges: list[list[float]] | None, tilings: int, tiles: int) -> Tiles:
    return tile_coder(tiled_ranges(np.array(bounds, float), ranges, id), tilings, tiles)
