"""A compiled task that stands in for a Gymnasium environment, and takes the same keys as `task=gym`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np

from rlrun.tasks.features.tiles import TileCount, Tiles, tile_coder
from rlrun.tasks.gym.make import Kwargs
from rlrun.tasks.gym.observations import tiled_ranges
from rlrun.tasks.gym.task import gym, gym_kwargs
from rlrun.tasks.simulator import Move, Observe, Start, compiled_simulator, whole_state
from rlrun.tasks.task import ControlTask, Discount, Task
from rlrun.values import Array, KwargsDefaults, Probability


def stand_in(
    environment_id: str,
    description: str,
    *,
    start: Start,
    move: Move,
    observe: Observe = whole_state,
    actions: tuple[str, ...],
    limits: Array | None = None,
    bounds: list[list[float]],
    max_steps: int,
    arguments: Mapping[str, object] = {},
) -> Callable[..., Task | tuple[Task, ...]]:
    """Make the function of a built-in task that has the dynamics of one of Gymnasium's environments.

    Args:
        environment_id: That environment.
        description: What the task is, for the function's docstring.
        start, move, observe: The dynamics.
        actions, limits: As in `Simulator`.
        bounds: The lowest and highest value of each observed number, as the environment states them.
        max_steps: The environment's time limit.
        arguments: The environment's arguments, with their defaults, so that they are known without Gymnasium.
    """

    def known_kwargs(values: Mapping[str, object]) -> Kwargs:
        if values["task.id"] == environment_id:
            return arguments
        return gym_kwargs(values)

    def task(
        id: str | None = environment_id,
        gamma: Discount = 0.99,
        tilings: TileCount = 8,
        tiles: TileCount = 8,
        ranges: list[list[float]] | None = None,
        target_epsilon: Probability = 0.1,
        kwargs: Annotated[dict[str, Any] | None, KwargsDefaults(known_kwargs)] = None,
        action_mask: bool | None = None,
    ) -> Task | tuple[Task, ...]:
        if id != environment_id or kwargs or action_mask:
            return gym(id, gamma, tilings, tiles, ranges, target_epsilon, kwargs, action_mask)
        make_tiles = partial(_tiles, environment_id, bounds, ranges, tilings, tiles)
        simulator = compiled_simulator(start, move, make_tiles, actions, limits, observe)
        return ControlTask(gamma, simulator, max_steps=max_steps)

    task.__doc__ = (
        f"{description}\n\n"
        f"It is {environment_id}, compiled. Its keys are those of `rlrun.tasks.gym.gym`.\n"
        "With another `id`, any `kwargs` or `action_mask`, Gymnasium's own environment is stepped instead."
    )
    return task


def _tiles(id: str, bounds: list[list[float]], ranges: list[list[float]] | None, tilings: int, tiles: int) -> Tiles:
    chosen = tiled_ranges(np.array(bounds, float), ranges, id)
    return tile_coder(chosen, tilings, tiles)
