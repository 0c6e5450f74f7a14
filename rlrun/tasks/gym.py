"""Any Gymnasium environment. One that behaves as its table says becomes a model, and the others are stepped."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Annotated, Any

import numpy as np

from rlrun.engine.plain import python_kernel
from rlrun.errors import InputError
from rlrun.notices import notify
from rlrun.tasks.exact import Question, epsilon_optimal_policy
from rlrun.tasks.gym_make import default_kwargs, first_reset, made, time_limit
from rlrun.tasks.gym_spaces import Actions, Observations, read_reset, read_step
from rlrun.tasks.gym_table import agrees_with_samples, same_tables, stated_model
from rlrun.tasks.model import Model
from rlrun.tasks.task import RESET, ControlTask, Discount, Ports, PredictionTask, Simulator, Task, World
from rlrun.tasks.tiles import TileCount
from rlrun.values import Array, KwargsDefaults, Probability


def _default_kwargs(values: Mapping[str, Any]) -> dict[str, Any]:
    return default_kwargs(values["task.id"]) if values["task.id"] else {}


def gym(
    id: str | None = None,
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    ranges: list[list[float]] | None = None,
    target_epsilon: Probability = 0.1,
    kwargs: Annotated[dict[str, Any] | None, KwargsDefaults(_default_kwargs)] = None,
) -> tuple[Task, ...]:
    """As a prediction task, the behaviour is uniform, and the target policy is optimal but for `target_epsilon`."""
    if id is None:
        raise InputError("task=gym needs an environment, as in task.id=FrozenLake-v1.")
    kwargs = kwargs or {}
    with made(id, kwargs, np.random.default_rng(0)) as environment:
        cap = time_limit(id, environment) or ControlTask.max_steps
        observations = Observations(environment.observation_space, id, own_ranges=ranges is not None)
        actions = Actions(environment.action_space, id)
        has_table, model = hasattr(environment.unwrapped, "P"), stated_model(environment)
    if model is None or not _stands_in(model, id, kwargs):
        if has_table:
            notify(f"{id} is stepped, since its table P is not known to be all of its behaviour.")
        opener = partial(_open, id, kwargs, observations, actions)
        coder = observations.tiles(ranges, tilings, tiles)
        simulator = Simulator(opener, coder, actions.names, actions.limits, holds_gil=True)
        return (ControlTask(gamma, simulator, max_steps=cap, source=id),)
    if ranges is not None:
        raise InputError(f"{id} has a table of states, so it needs no tiles. Leave out task.ranges.")
    question = Question(epsilon_optimal_policy(model, gamma, target_epsilon, id))
    prediction = PredictionTask(model, gamma, model.uniform_policy, (question,), source=id)
    return ControlTask(gamma, World(model), max_steps=cap, source=id), prediction


def _stands_in(model: Model, id: str, kwargs: Mapping[str, Any]) -> bool:
    """Whether another copy of the environment has the same table, and behaves as it says."""
    with made(id, kwargs, np.random.default_rng(1)) as environment:
        again = stated_model(environment)
        if again is None or not same_tables(model, again):
            return False
        first_reset(environment, seed=0)
        return agrees_with_samples(model, environment, id)


@contextmanager
def _open(
    id: str,
    kwargs: Mapping[str, Any],
    observations: Observations,
    actions: Actions,
    ports: Ports,
    rng: np.random.Generator,
    halt: Array,
) -> Iterator[int]:
    seeds = [int(rng.integers(2**63))]  # only the first reset is seeded

    def kernel(*arguments: int) -> None:
        if arguments[-1] == RESET:
            returned = first_reset(environment, seeds.pop()) if seeds else environment.reset()
            ports.observation[:] = observations.flatten(read_reset(returned, id))
            return
        observation, reward, terminated, truncated = read_step(environment.step(actions.read(ports.action)), id)
        ports.result[:] = reward, terminated, truncated
        try:
            ports.observation[:] = observations.flatten(observation)
        except InputError:
            if not terminated:  # nothing is learned from a terminal observation, and many are placeholders
                raise

    with made(id, kwargs, rng) as environment, python_kernel(kernel, halt) as address:
        yield address
