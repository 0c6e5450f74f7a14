"""The return targets: on arrays, by hand and by their identities, and in an agent."""

import numpy as np
import pandas as pd
import pytest

from rlrun import InputError, targets
from tests.helpers import curve, run

Q = [[10, 4], [20, 8], [40, 16]]


def test_returns_run_backward_from_the_end():
    assert targets.n_step_q([1, 2, 3], [0.5, 0.5, 0], Q).tolist() == [2.75, 3.5, 3]


def test_one_step_targets():
    assert targets.one_step_q([1, 2, 3], 0.5, Q).tolist() == [6, 12, 23]
    assert targets.sarsa([1, 2, 3], 0.5, Q, [1, 0, 1]).tolist() == [3, 12, 11]
    assert targets.expected_sarsa([1, 2, 3], 0.5, Q, [0.5, 0.5]).tolist() == [4.5, 9, 17]
    assert targets.double_q([1], 0.5, [[0, 1]], [[10, 4]]).tolist() == [3]
    assert targets.double_dqn([1], 0.5, [[10, 4]], [[0, 1]]).tolist() == [3]


def test_a_rollout_runs_to_its_blocks_end_and_a_sliding_window_for_n_steps():
    assert targets.n_step_q([1, 2, 3], 0.5, Q, n=2).tolist() == [7, 12, 23]
    assert targets.n_step_q([1, 2, 3], 0.5, Q, n=2, window="sliding").tolist() == [7, 13.5, 23]


def test_a_time_limit_bootstraps_and_no_window_crosses_it():
    assert targets.n_step_q([1, 2, 3], 0.5, Q, truncated=[0, 1, 0]).tolist() == [7, 12, 23]


def test_termination_wins_over_a_time_limit():
    assert targets.n_step_q([1, 2, 3], [0.5, 0, 0.5], Q, truncated=[0, 1, 0]).tolist() == [2, 2, 23]


def test_a_cut_window_stops_before_a_non_greedy_action():
    assert targets.n_step_q([1, 2, 3], [0.5, 0.5, 0], Q, next_actions=[1, 0, 0]).tolist() == [6, 3.5, 3]


def test_advantage_is_the_return_less_the_value():
    assert targets.advantage([1, 2], 0.5, v=[1, 5], v_next=[5, 8]).tolist() == [3, 1]


def test_arrays_of_other_lengths_are_refused():
    with pytest.raises(ValueError, match="one length"):
        targets.one_step_q([1, 2], 0.5, Q)


def test_mixed_returns():
    """With π = (¾, ¼), V̄ is 8.5, 17 and 34. The next actions have the values 4 and 20."""
    rewards, pi, mu, taken = [1, 2, 3], [0.75, 0.25], [0.5, 0.5], [1, 0, 0]
    assert targets.lambda_return(rewards, 0.5, Q, 0.5).tolist() == [6.6875, 12.75, 23]
    assert targets.tree_backup(rewards, 0.5, Q, taken, pi, 1).tolist() == [5.25 + 6.5 / 8, 10.5, 20]
    assert targets.retrace(rewards, 0.5, Q, taken, pi, mu, 1).tolist() == [5.25 + 6.5 / 4, 10.5, 20]


def trajectory(steps):
    rng = np.random.default_rng(0)
    discounts = np.where(rng.random(steps) < 0.1, 0, 0.9)
    pi, mu = rng.dirichlet(np.ones(3), (2, steps))
    return rng.normal(size=steps), discounts, rng.normal(size=(steps, 3)), rng.integers(3, size=steps), pi, mu


@pytest.mark.parametrize("steps", [30, 150], ids=["plain", "compiled"])
def test_retrace_is_the_sum_of_its_weighted_errors(steps):
    """Munos et al. define it as a forward sum, where rlrun has a backward recursion."""
    rewards, discounts, q, taken, pi, mu = trajectory(steps)
    chosen, expected = (np.arange(steps), taken), []
    one_step, c = rewards + discounts * (pi * q).sum(axis=1), 0.8 * np.minimum(1, pi / mu)[chosen]
    for t in range(steps):
        weights = np.cumprod((discounts * c)[t:-1])
        expected.append(one_step[t] + weights @ (one_step[t + 1 :] - q[chosen][t:-1]))
    assert targets.retrace(rewards, discounts, q, taken, pi, mu, 0.8) == pytest.approx(expected)


def test_mixed_returns_contain_the_others():
    *common, taken, pi, _ = trajectory(30)
    greedy = np.eye(3)[common[2].argmax(axis=1)]
    assert targets.lambda_return(*common, 0) == pytest.approx(targets.one_step_q(*common))
    assert targets.lambda_return(*common, 1) == pytest.approx(targets.n_step_q(*common))
    assert targets.tree_backup(*common, taken, pi, 0) == pytest.approx(targets.expected_sarsa(*common, pi))
    assert targets.tree_backup(*common, taken, greedy, 1) == pytest.approx(
        targets.n_step_q(*common, next_actions=taken)
    )
    certain = np.eye(3)[taken]
    assert targets.retrace(*common, taken, pi, certain, 0.7) == pytest.approx(
        targets.tree_backup(*common, taken, pi, 0.7)
    )


def test_pandas_input_counts_by_position():
    backward = {"index": [2, 1, 0]}
    rewards, taken = pd.Series([1, 2, 3], **backward), pd.Series([1, 0, 0], **backward)
    assert targets.n_step_q(rewards, [0.5, 0.5, 0], [[0]] * 3).tolist() == [2.75, 3.5, 3]
    q, pi = pd.DataFrame(Q, columns=[1, 0], **backward), pd.DataFrame([[0.75, 0.25]] * 3, columns=[1, 0], **backward)
    assert targets.tree_backup(rewards, pd.Series([0.5] * 3, **backward), q, taken, pi, 1)[0] == 5.25 + 6.5 / 8


@pytest.mark.parametrize(
    ("name", "wrong"),
    [
        ("rewards", [1, np.nan, 3]),
        ("rewards", [[1], [2], [3]]),
        ("discounts", [0.5, 1.5, 0]),
        ("q_next", [1, 2, 3]),
        ("q_next", [[1, np.nan]] * 3),
        ("next_actions", [0, 2, 0]),
        ("next_actions", [0, -1, 0]),
        ("next_actions", [0, 0.5, 0]),
        ("probabilities", [[0.5, 0.4]] * 3),
        ("probabilities", [0.5, 0.25, 0.25]),
        ("behavior_probabilities", [0, 1]),
        ("lmbda", 1.5),
    ],
)
def test_a_wrong_array_is_refused_by_name(name, wrong):
    arrays = {"rewards": [1, 2, 3], "discounts": 0.5, "q_next": Q, "next_actions": [1, 0, 0], "lmbda": 1}
    arrays |= dict.fromkeys(("probabilities", "behavior_probabilities"), (0.5, 0.5))
    with pytest.raises(InputError, match=name):
        targets.retrace(**arrays | {name: wrong})


def test_off_policy_returns_find_the_optimal_values_and_pengs_does_not():
    """The behaviour is uniform, and Catch is deterministic."""
    keys = {"task": "catch", "task.rows": 4, "task.columns": 3, "exploration.epsilon": 1, "runs": 1}
    errors = curve(target=["tree_backup", "retrace", "lambda_return"], episodes=5000, metrics=["rmsve"], **keys)[:, -1]
    assert errors[:2] == pytest.approx(0, abs=1e-9)
    assert errors[2] > 0.1


def test_mixed_returns_learn_mountain_car():
    """A first episode takes over 1,000 steps."""
    keys = {"task": "mountain_car", "episodes": 100, "runs": 2, "final_share": 0.1, "metrics": ["length"]}
    assert run(target=["lambda_return", "tree_backup", "retrace"], **keys).summary.final.max() < 200
