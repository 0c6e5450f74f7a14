"""Exact reward rates and differential values, and tasks that are marked as continuing."""

import itertools
from pathlib import Path

import numpy as np
import pytest

from rlrun import MDP, InputError
from rlrun.provenance.parts import part_digests
from rlrun.tasks.access_control import access_control
from rlrun.tasks.arrays import load_mdp, save_mdp
from rlrun.tasks.file import from_file
from rlrun.tasks.model import Model, Outcome, indicator
from rlrun.tasks.rates import optimal_differential_values, solve_optimum, solve_policy

CYCLE = {"transitions": [[[0, 1]], [[1, 0]]], "rewards": [[11], [9]], "start": [1, 0]}


def model_of(*moves):
    """Each move is (state, action, next state, reward), and is certain. It starts in state 0."""
    states = max(move[0] for move in moves) + 1
    outcomes = [Outcome(state, action, 1, next_state, reward) for state, action, next_state, reward in moves]
    return Model(states, ["a", "b"], indicator(states, 0), outcomes)


def solve_uniform(model):
    return solve_policy(model, model.uniform_policy, model.visited(model.uniform_policy), "policy")


def test_access_control_has_the_known_optimum():
    assert solve_optimum(access_control().world.model).rate == pytest.approx(2.74764, abs=5e-6)


def test_a_periodic_chain_with_a_state_that_is_left_for_good():
    model = model_of((0, 0, 1, 4), (1, 0, 2, 11), (2, 0, 1, 9))
    rate, v = solve_uniform(model)
    assert rate == pytest.approx(10)
    assert v == pytest.approx([-5.5, 0.5, -0.5])
    q = optimal_differential_values(model)[:, 0]
    assert q - q[1] == pytest.approx([-6, 0, -1])


def test_a_long_ring_settles_although_it_mixes_slowly():
    ring = [(state, 0, (state + 1) % 400, state == 0) for state in range(400)]
    assert solve_optimum(model_of(*ring, (7, 1, 7, 0.002))).rate == pytest.approx(1 / 400, rel=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_optimum_is_the_best_of_all_policies_and_the_limit_of_discounting(seed):
    rng = np.random.default_rng(seed)
    transitions = rng.dirichlet(np.ones(4), (4, 2))
    rewards = rng.normal(size=(4, 2))
    (task,) = MDP(transitions, rewards, 1, [1, 0, 0, 0], continuing=True).build()
    gamma = 1 - 1e-7
    discounted = []
    for choice in itertools.product(range(2), repeat=4):
        discounted.append(np.linalg.solve(np.eye(4) - gamma * transitions[range(4), choice], rewards[range(4), choice]))
    best = np.max(discounted, axis=0)
    assert solve_optimum(task.world.model).rate == pytest.approx((1 - gamma) * best[0], abs=1e-5)
    v = optimal_differential_values(task.world.model).max(axis=1)
    assert v - v.mean() == pytest.approx(best - best.mean(), abs=1e-5)


def test_two_recurrent_classes_are_refused():
    model = model_of((0, 0, 1, 0), (0, 1, 2, 0), (1, 0, 1, 1), (2, 0, 2, 2))
    with pytest.raises(InputError, match="no single reward rate"):
        solve_uniform(model)
    with pytest.raises(InputError, match="may depend on where it is"):
        solve_optimum(model)


@pytest.mark.parametrize("reward_of_moving", [0, 3])
def test_two_equally_good_places_to_stay_have_a_rate_but_no_true_values(reward_of_moving):
    """With 3, value iteration ends where moving on from the first ties with staying there."""
    model = model_of((0, 0, 0, 1), (0, 1, 1, reward_of_moving), (1, 0, 1, 1), (1, 1, 0, -2))
    assert solve_optimum(model).rate == pytest.approx(1)
    with pytest.raises(InputError, match="several sets of differential values"):
        optimal_differential_values(model)


def test_a_tie_within_one_class_is_no_obstacle():
    model = model_of((0, 0, 0, 1), (0, 1, 1, 0), (1, 0, 0, 2))
    q = optimal_differential_values(model)
    assert [q[0, 1] - q[0, 0], q[1, 0] - q[0, 0]] == pytest.approx([0, 1], abs=1e-9)


def test_only_a_continuing_task_has_another_digest():
    plain = MDP(**CYCLE, gamma=0.9)
    continuing = MDP(**CYCLE, gamma=0.9, continuing=True)
    assert plain.digest == "c38754ced4a45c20"  # as it stands in stored results
    assert continuing.digest != plain.digest
    assert "continuing" not in part_digests(plain.build()[0])
    assert "continuing" in part_digests(continuing.build()[0])


def test_a_kept_mdp_is_still_continuing():
    mdp = MDP(**CYCLE, gamma=1, continuing=True)
    with Path("kept.npz").open("wb") as file:
        save_mdp(mdp, file)
    assert load_mdp(Path("kept.npz")).digest == mdp.digest


@pytest.mark.parametrize(
    ("continuing", "next_state", "complaint"),
    [
        ("true", "end", "line 5: the task is continuing, but the episode can end for state a and action go"),
        ("maybe", "a", "line 1: continuing must be true or false"),
        ("false", "a", "mark it as `continuing`"),
    ],
)
def test_a_files_mistakes(continuing, next_state, complaint):
    text = f"continuing: {continuing}\ngamma: 1\nstart: a\ntransitions:\n  - [a, go, 1, {next_state}, 1]\n"
    Path("task.yaml").write_text(text)
    with pytest.raises(InputError, match=complaint):
        from_file("task.yaml")
