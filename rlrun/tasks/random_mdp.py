"""Random MDPs of any size."""

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.definition import Definition, check_size
from rlrun.tasks.features.tables import unit_rows
from rlrun.tasks.inputs.feature_table import MAX_FEATURES
from rlrun.tasks.model import numbers_as_names
from rlrun.tasks.task import Discount, Task
from rlrun.values import END, Array, Count, Probability, Whole

MAX_FEATURE_VALUES = 50_000_000  # states × features
_SOURCE = "task=random_mdp"  # its name in messages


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
    """An MDP in which each action leads to a few random states, and pays a fixed reward from 0 to 1.

    Args:
        states: How many there are. An episode may start in any.
        actions: How many each state has.
        branching: How many next states each action has.
        feature_count: The number of random features. Without it, they are tabular.
        end_probability: The chance that a step ends the episode.
        policy_gap: The behaviour is uniform. The target policy moves this share of it to one action in each state.
        gamma: The discount.
        seed: Chooses the MDP. The runs' own `seed` has no effect on it.
    """
    check_size(states, actions, states * actions * (branching + 1), _SOURCE)
    model_rng, policy_rng, feature_rng = np.random.default_rng(seed).spawn(3)

    behavior = np.full((states, actions), 1 / actions)
    target = (1 - policy_gap) * behavior
    favourites = policy_rng.integers(actions, size=states)
    target[np.arange(states), favourites] += policy_gap

    definition = Definition(
        source=_SOURCE,
        states=numbers_as_names(states),
        actions=numbers_as_names(actions),
        gamma=gamma,
        start=np.full(states, 1 / states),
        outcomes=_draw_outcomes(states, actions, branching, end_probability, model_rng),
        policies={"behavior_policy": behavior, "target_policy": target},
        features=None if feature_count is None else _draw_features(states, feature_count, feature_rng),
    )
    return definition.build()


def _draw_outcomes(
    states: int, actions: int, branching: int, end_probability: float, rng: np.random.Generator
) -> Array:
    """An `Outcome` in each row. Each state and action has `branching` that go on, and a last one that ends."""
    shape = (states, actions, branching + 1)
    next_state = rng.integers(states, size=shape)
    next_state[:, :, -1] = END

    # One ring through all the states keeps each of them within reach of every other.
    ring = np.arange(states)
    ring_actions = rng.integers(actions, size=states)
    next_state[ring, ring_actions, 0] = (ring + 1) % states

    probability = np.full(shape, end_probability, dtype=float)
    shares = rng.dirichlet(np.ones(branching), (states, actions))
    probability[:, :, :-1] = (1 - end_probability) * shares

    state, action, _ = np.indices(shape)
    reward_by_pair = rng.random((states, actions))
    reward = reward_by_pair[state, action]
    return np.stack([state, action, probability, next_state, reward], axis=-1).reshape(-1, 5)


def _draw_features(states: int, count: int, rng: np.random.Generator) -> Array:
    """Rows of length 1, so that one step size suits any count: a constant, and a random direction of equal weight."""
    limit = min(MAX_FEATURES, MAX_FEATURE_VALUES // states)
    if count > limit:
        raise InputError(f"task.feature_count={count} is too large. With {states:,} states the limit is {limit:,}.")
    directions = unit_rows(rng.standard_normal((states, count - 1)))
    return unit_rows(np.column_stack([np.ones(states), directions]))
