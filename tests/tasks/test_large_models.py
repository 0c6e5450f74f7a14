"""Models at the size limits, on which work that grows with the square of the states would take minutes."""

import numpy as np
import pytest

from rlrun.errors import InputError
from rlrun.tasks.exact import optimal_action_values, stationary_distribution
from rlrun.tasks.model import Model, indicator


def path(size, last_arrival, pay=0.0):
    """Each state leads to the next. Only the last step pays."""
    states = np.arange(size)
    arrivals = np.append(states[1:], last_arrival)
    outcomes = np.column_stack([states, np.zeros(size), np.ones(size), arrivals, pay * (states == size - 1)])
    return Model(size, ["go"], indicator(size, 0), outcomes)


def test_reachable_follows_a_long_path_both_ways():
    model, states = path(100_000, 70_000), np.arange(100_000)
    assert (model.reachable(states == 40_000, model.uniform_policy) == (states >= 40_000)).all()
    assert (model.reachable(states == 60_000, model.uniform_policy, backward=True) == (states <= 60_000)).all()


def test_a_long_way_into_a_loop_has_no_share_of_the_steps():
    model = path(3_000, 2_998)
    assert stationary_distribution(model, model.uniform_policy, "path")[-3:] == pytest.approx([0, 0.5, 0.5])


def test_two_loops_have_no_common_distribution():
    model = Model(2, ["stay"], np.ones(2), [[0, 0, 1, 0, 0], [1, 0, 1, 1, 0]])
    with pytest.raises(InputError, match="can get stuck"):
        stationary_distribution(model, model.uniform_policy, "loops")


def test_optimal_values_with_gamma_near_one():
    """Staying in the first state pays 1 for ever. Leaving it pays nothing once, and then 2 for ever."""
    gamma = 0.999999
    model = Model(2, ["stay", "leave"], indicator(2, 0), [[0, 0, 1, 0, 1], [0, 1, 1, 1, 0], [1, 0, 1, 1, 2]])
    best = gamma * 2 / (1 - gamma)
    assert optimal_action_values(model, gamma)[0] == pytest.approx([1 + gamma * best, best], rel=1e-9)
