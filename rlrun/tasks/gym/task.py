"""Any Gymnasium environment. One that behaves as its table says becomes a model, and the others are stepped."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any

import numpy as np

from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.exact import TargetPolicy, epsilon_optimal_policy
from rlrun.tasks.features.tiles import TileCount
from rlrun.tasks.gym.make import default_kwargs, first_reset, layers, made, time_limit
from rlrun.tasks.gym.simulator import GymSimulator
from rlrun.tasks.gym.spaces import Actions, Observations
from rlrun.tasks.gym.table import agrees_with_samples, same_tables, stated_model
from rlrun.tasks.model import Model
from rlrun.tasks.task import ControlTask, Discount, PredictionTask, Task, World
from rlrun.values import KwargsDefaults, Probability


def gym_kwargs(values: Mapping[str, Any]) -> dict[str, Any]:
    return default_kwargs(values["task.id"]) if values["task.id"] else {}


def gym(
    id: str | None = None,
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    ranges: list[list[float]] | None = None,
    target_epsilon: Probability = 0.1,
    kwargs: Annotated[dict[str, Any] | None, KwargsDefaults(gym_kwargs)] = None,
) -> tuple[Task, ...]:
    """As a prediction task, the behaviour is uniform, and the target policy is optimal but for `target_epsilon`."""
    if id is None:
        raise InputError("task=gym needs an environment, as in task.id=FrozenLake-v1.")
    kwargs = kwargs or {}
    with made(id, kwargs, np.random.default_rng(0)) as environment:
        cap = time_limit(id, environment) or ControlTask.max_steps
        observations = Observations(environment.observation_space, id)
        actions = Actions(environment.action_space, id)
        layer_count = len(list(layers(environment)))
        has_table, model = hasattr(environment.unwrapped, "P"), stated_model(environment)
    if model is None or not _stands_in(model, id, kwargs):
        if has_table:
            notify(f"{id} is stepped, since its table P is not known to be all of its behaviour.")
        coder = partial(observations.tiles, ranges, tilings, tiles)
        simulator = GymSimulator(id, kwargs, observations, actions, coder, layer_count)
        return (ControlTask(gamma, simulator, max_steps=cap, source=id),)
    if ranges is not None:
        raise InputError(f"{id} has a table of states, so it needs no tiles. Leave out task.ranges.")
    question = TargetPolicy(epsilon_optimal_policy(model, gamma, target_epsilon, id))
    prediction = PredictionTask(model, gamma, model.uniform_policy, (question,), source=id)
    control = ControlTask(
        gamma, World(model), max_steps=cap, source=id, behavior=model.uniform_policy, target_policy=question.policy
    )
    return control, prediction


def _stands_in(model: Model, id: str, kwargs: Mapping[str, Any]) -> bool:
    """Whether another copy of the environment has the same table, and behaves as it says."""
    with made(id, kwargs, np.random.default_rng(1)) as environment:
        again = stated_model(environment)
        if again is None or not same_tables(model, again):
            return False
        first_reset(environment, seed=0)
        return agrees_with_samples(model, environment, id)
