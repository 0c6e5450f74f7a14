"""Random MDPs of any size, in which each action leads to a few states drawn at random."""

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.definition import Definition, check_size
from rlrun.tasks.inputs.feature_table import MAX_FEATURES
from rlrun.tasks.model import END
from rlrun.tasks.task import Discount, Task
from rlrun.values import Array, Count, Probability, Whole

MAX_FEATURE_VALUES = 50_000_000
_SOURCE = "task=random_mdp"


def random_mdp(
    states: Count = 30,
    actions: Count = 3,
    branching: Count = 3,
    feature_count: Count | None = None,
    end_probability: Probability = 0.02,
    policy_gap: Probability = 0.2,
    gamma: Discount = 0.9,
    seed: Whole = 0,
) -> tuple[Task, ...]:
    """The behaviour is uniform. The target moves the share `policy_gap` of that to one random action in each state."""
    check_size(states, actions, states * actions * (branching + 1), _SOURCE)
    model_rng, policy_rng, feature_rng = np.random.default_rng(seed).spawn(3)
    behavior = np.full((states, actions), 1 / actions)
    favourite = np.arange(actions) == policy_rng.integers(actions, size=(states, 1))
    return Definition(
        _SOURCE,
        tuple(map(str, range(states))),
        tuple(map(str, range(actions))),
        gamma,
        np.full(states, 1 / states),
        _outcomes(states, actions, branching, end_probability, model_rng),
        {"behavior_policy": behavior, "target_policy": (1 - policy_gap) * behavior + policy_gap * favourite},
        None if feature_count is None else _features(states, feature_count, feature_rng),
    ).build()


def _outcomes(states: int, actions: int, branching: int, end_probability: float, rng: np.random.Generator) -> Array:
    arrival = rng.integers(states, size=(states, actions, branching + 1))
    # One ring through all the states keeps each of them within reach of every other.
    arrival[np.arange(states), rng.integers(actions, size=states), 0] = np.roll(np.arange(states), -1)
    arrival[..., -1] = END
    chance = np.full(arrival.shape, end_probability, dtype=float)
    chance[..., :-1] = (1 - end_probability) * rng.dirichlet(np.ones(branching), (states, actions))
    state, action, _ = np.indices(arrival.shape)
    reward = rng.random((states, actions))[state, action]
    return np.stack([state, action, chance, arrival, reward], axis=-1).reshape(-1, 5)


def _features(states: int, count: int, rng: np.random.Generator) -> Array:
    """Rows of length 1, so that one step size suits any count: a constant, and a random direction of equal weight."""
    if count > (most := min(MAX_FEATURES, MAX_FEATURE_VALUES // states)):
        raise InputError(f"task.feature_count={count} is too large. With {states:,} states the limit is {most:,}.")
    directions = rng.standard_normal((states, count - 1))
    features = np.column_stack([np.ones(states), directions / np.linalg.norm(directions, axis=1, keepdims=True)])
    return features / np.linalg.norm(features, axis=1, keepdims=True)
