"""Any Gymnasium environment. One that behaves as its table says becomes a model, and the others are stepped."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.exact import TargetPolicy, epsilon_optimal_policy
from rlrun.tasks.features.tiles import TileCount
from rlrun.tasks.gym.actions import ActionSpace
from rlrun.tasks.gym.make import Kwargs, default_kwargs, first_reset, layers, made, normalizing_wrapper, time_limit
from rlrun.tasks.gym.observations import ObservationSpace
from rlrun.tasks.gym.returned import read_allowed, read_reset
from rlrun.tasks.gym.simulator import GymSimulator
from rlrun.tasks.gym.spaces import GymSpaces
from rlrun.tasks.gym.table import same_tables, stated_model
from rlrun.tasks.gym.table_trial import agrees_with_samples
from rlrun.tasks.model import Model
from rlrun.tasks.spaces import NumberedStates
from rlrun.tasks.task import ControlTask, Discount, PredictionTask, Task, World
from rlrun.values import KwargsDefaults, Probability


def gym_kwargs(values: Mapping[str, object]) -> Kwargs:
    """The arguments of the environment that the key `task.id` names, with their defaults."""
    if not values["task.id"]:
        return {}
    return default_kwargs(str(values["task.id"]))


def gym(
    id: str | None = None,
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    ranges: list[list[float]] | None = None,
    target_epsilon: Probability = 0.1,
    kwargs: Annotated[dict[str, Any] | None, KwargsDefaults(gym_kwargs)] = None,
    action_mask: bool | None = None,
) -> tuple[Task, ...]:
    """A Gymnasium environment, for control. One that has a table of states is for prediction too.

    Args:
        id: Any registered id. `module:Name-v0` first imports that module.
        gamma: The discount.
        tilings: How many shifted grids of tiles there are.
        tiles: How many tiles of a grid span each range.
        ranges: A `[low, high]` for each observed number, for the tiles. By default they are the space's bounds.
        target_epsilon: In prediction the behaviour is uniform, and the target policy is optimal but for this chance
            of a uniform action.
        kwargs: Arguments for the environment's constructor.
        action_mask: Whether to take only the actions that the environment's `info["action_mask"]` allows.
    """
    if id is None:
        raise InputError("task=gym needs an environment, as in task.id=FrozenLake-v1.")
    if not kwargs:
        kwargs = {}
    has_mask = bool(action_mask)
    with made(id, kwargs, np.random.default_rng(0)) as environment:
        max_steps = time_limit(id, environment)
        observations = ObservationSpace(environment.observation_space, id)
        actions = ActionSpace(environment.action_space, id, has_mask)
        spaces = GymSpaces(observations, actions, normalizing_wrapper(environment))
        layer_count = len(layers(environment))
        has_table = hasattr(environment.unwrapped, "P")
        model = stated_model(environment, has_mask)
        if has_mask:  # so that an environment without a mask is refused before any work
            returned = first_reset(environment, seed=0)
            read_reset(returned, id)
            read_allowed(returned, len(actions.names), id)
    if max_steps is None:
        max_steps = ControlTask.max_steps

    if model is not None and _is_true_model(model, id, kwargs, has_mask):
        if ranges is not None:
            raise InputError(f"{id} has a table of states, so it needs no tiles. Leave out task.ranges.")
        return _tasks_of_model(model, spaces, id, gamma, max_steps, target_epsilon)

    if has_table:
        notify(f"{id} is stepped, since its table P is not known to be all of its behaviour.")
    make_tiles = partial(observations.tiles, ranges, tilings, tiles)
    simulator = GymSimulator(id, kwargs, observations, actions, make_tiles, layer_count)
    return (ControlTask(gamma, simulator, max_steps=max_steps, source=id, gym_spaces=spaces),)


def _is_true_model(model: Model, id: str, kwargs: Kwargs, has_mask: bool) -> bool:
    """Whether another instance of the environment has the same table, and behaves as it says."""
    with made(id, kwargs, np.random.default_rng(1)) as environment:
        again = stated_model(environment, has_mask)
        if again is None or not same_tables(model, again):
            return False
        first_reset(environment, seed=0)
        return agrees_with_samples(model, environment, id, has_mask)


def _tasks_of_model(
    model: Model, spaces: GymSpaces, id: str, gamma: float, max_steps: int, target_epsilon: float
) -> tuple[Task, ...]:
    states = spaces.observations.discrete_values()[0]
    numbered = NumberedStates(len(states), first_state=states.start, first_action=spaces.actions.first)
    behavior = model.uniform_policy
    target = epsilon_optimal_policy(model, gamma, target_epsilon, id)
    control = ControlTask(
        gamma,
        World(model),
        max_steps=max_steps,
        source=id,
        behavior=behavior,
        target_policy=target,
        gym_spaces=numbered,
    )
    prediction = PredictionTask(model, gamma, behavior, (TargetPolicy(target),), source=id)
    return control, prediction
