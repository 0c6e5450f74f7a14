"""Any Gymnasium environment. One with a table of transitions becomes a model, and the others are stepped."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

import numpy as np

from rlrun.engine.plain import python_kernel
from rlrun.errors import InputError, nearest
from rlrun.tasks.exact import Question, epsilon_optimal_policy
from rlrun.tasks.gym_spaces import Actions, Observations
from rlrun.tasks.model import END, Grid, Model
from rlrun.tasks.task import RESET, ControlTask, Discount, Ports, PredictionTask, Simulator, Task, World
from rlrun.tasks.tiles import TileCount
from rlrun.values import Array, Probability

_LAKE_MOVES = {"left": (-1, 0), "down": (0, -1), "right": (1, 0), "up": (0, 1)}
_LAKE_LABELS = {b"S": "start", b"H": "hole", b"G": "goal"}


def gym(
    id: str | None = None,
    gamma: Discount = 0.99,
    tilings: TileCount = 8,
    tiles: TileCount = 8,
    ranges: list[list[float]] | None = None,
    target_epsilon: Probability = 0.1,
) -> tuple[Task, ...]:
    """As a prediction task, the behaviour is uniform, and the target policy is optimal but for `target_epsilon`."""
    if id is None:
        raise InputError("task=gym needs an environment, as in task.id=FrozenLake-v1.")
    with closing(_make(id)) as environment:
        cap = _gymnasium().spec(environment.spec.id).max_episode_steps or ControlTask.max_steps
        if not all(hasattr(environment.unwrapped, name) for name in ("P", "initial_state_distrib")):
            observations, actions = (
                Observations(environment.observation_space, id),
                Actions(environment.action_space, id),
            )
            opener = partial(_open, id, observations, actions)
            coder = observations.tiles(ranges, tilings, tiles)
            simulator = Simulator(opener, coder, actions.names, actions.limits, holds_gil=True)
            return (ControlTask(gamma, simulator, max_steps=cap, source=id),)
        model = _model(environment.unwrapped)
    if ranges is not None:
        raise InputError(f"{id} has a table of states, so it needs no tiles. Leave out task.ranges.")
    question = Question(epsilon_optimal_policy(model, gamma, target_epsilon, id))
    prediction = PredictionTask(model, gamma, model.uniform_policy, (question,), source=id)
    return ControlTask(gamma, World(model), max_steps=cap, source=id), prediction


def _gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError as error:
        raise InputError("This task needs Gymnasium. Install it with: pip install 'rlrun[gym]'") from error
    return gymnasium


def _make(id: str) -> Any:
    """The environment without its time limit, which the agent's step cap replaces."""
    gymnasium = _gymnasium()
    try:
        with warnings.catch_warnings(action="ignore"):
            return gymnasium.make(id, max_episode_steps=-1, disable_env_checker=True)
    except gymnasium.error.DeprecatedEnv as error:
        raise InputError(f"task.id={id} is retired. {error}") from error
    except gymnasium.error.UnregisteredEnv as error:
        raise InputError(f"Gymnasium has no task.id={id}. {nearest(id, gymnasium.registry)}") from error
    except (gymnasium.error.Error, ImportError) as error:
        raise InputError(f"Gymnasium cannot make task.id={id}: {error}") from error


def _model(environment: Any) -> Model:
    outcomes = [
        (state, action, probability, END if terminated else arrival, reward)
        for state, actions in environment.P.items()
        for action, listed in actions.items()
        for probability, arrival, reward, terminated in listed
    ]
    states, start = int(environment.observation_space.n), np.asarray(environment.initial_state_distrib, float)
    if type(environment).__name__ != "FrozenLakeEnv":
        return Model(states, [str(action) for action in range(environment.action_space.n)], start, outcomes)
    cells = [(x, y) for y in reversed(range(environment.nrow)) for x in range(environment.ncol)]
    letters = zip(cells, environment.desc.ravel(), strict=True)
    labels = {cell: _LAKE_LABELS[letter] for cell, letter in letters if letter in _LAKE_LABELS}
    grid = Grid(np.array(cells), np.tile(list(_LAKE_MOVES.values()), (states, 1, 1)), labels)
    return Model(states, list(_LAKE_MOVES), start, outcomes, grid)


@contextmanager
def _open(
    id: str, observations: Observations, actions: Actions, ports: Ports, rng: np.random.Generator, halt: Array
) -> Iterator[int]:
    environment = _make(id)
    seeds = iter([int(rng.integers(2**63))])  # only the first reset is seeded

    def kernel(*arguments: int) -> None:
        if arguments[-1] == RESET:
            observation, _ = environment.reset(seed=next(seeds, None))
        else:
            observation, *ports.result[:], _ = environment.step(actions.read(ports.action))
        ports.observation[:] = observations.flatten(observation)

    with closing(environment), python_kernel(kernel, halt) as address:
        yield address
