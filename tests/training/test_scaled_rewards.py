"""agent.scale_rewards, against NumPy and closed forms."""

import numpy as np
import pytest

import rlrun
from tests.helpers import plan_of, run

# Three steps that pay 1, 2 and 3, with γ = 0.5. So u is 1, 2.5 and 4.25 in each episode.
LINE = rlrun.MDP(np.eye(4, k=1)[:, None], [[1], [2], [3], [0]], 0.5, [1, 0, 0, 0], terminal=[3])
U = [1, 2.5, 4.25]
TRUE_VALUES = [2.75, 3.5, 3]
KEYS = {"task": LINE, "agent.scale_rewards": True, "alpha": 1, "runs": 1}


def sd_after(steps):
    return np.sqrt(np.resize(U, steps).var(ddof=1) + 1e-8)


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_each_reward_is_divided_by_the_sd_of_the_discounted_sums_so_far(engine):
    results = run(**KEYS, episodes=2, engine=engine, metrics=["return"])
    first, second = results.detail(results.best.setting_id[0])["weights"][0, :, 0, :3, 0]
    assert first == pytest.approx([1, 2 / sd_after(2), 3 / sd_after(3)])
    assert second == pytest.approx([1 / sd_after(4) + first[1] / 2, 2 / sd_after(5) + first[2] / 2, 3 / sd_after(6)])


def first_value(values):
    return values[0, 0]


def test_returns_and_values_are_measured_in_the_tasks_units():
    metrics = ["return", "evaluation_return", "rmsve", "q_max", first_value]
    results = run(**KEYS, episodes=2000, metrics=metrics)
    last = results.curves.groupby("metric")["mean"].last()
    assert last["return"] == last["evaluation_return"] == 6
    assert last["rmsve"] < 0.002
    assert last["q_max"] == pytest.approx(3.5, abs=0.002)
    assert last["first_value"] == pytest.approx(2.75, abs=0.002)

    setting_id = results.best.setting_id[0]
    assert results.detail(setting_id)["episode_values"][:, 0] == pytest.approx(TRUE_VALUES, abs=0.002)
    agent = rlrun.agent(results, setting_id)
    assert agent.parameters["reward_sd"] == pytest.approx(sd_after(6000))
    assert [agent.values(state)[0] for state in range(3)] == pytest.approx(TRUE_VALUES, abs=0.002)


def test_the_size_of_the_rewards_no_longer_matters():
    """Only the very first reward has no sd to be divided by, so here that is 0."""
    chances = np.repeat(np.eye(4, k=1)[:, None], 2, axis=1)
    rewards = np.array([[0, 0], [1, 2], [3, 2], [0, 0]])
    curves = []
    for size in 1, 1024:
        task = rlrun.MDP(chances, size * rewards, 0.9, [1, 0, 0, 0], terminal=[3])
        keys = KEYS | {"task": task, "alpha": 0.1, "exploration": "softmax", "episodes": 100, "metrics": ["return"]}
        curves.append(run(**keys).curves["mean"] / size)
    assert curves[0].std() > 0.1
    assert curves[0].equals(curves[1])


def start(rng):
    return np.array([1.0, 0.0, 0.0])


def move(state, action, rng):
    return np.array([0.0, state[0], state[1]]), state[0] + 2 * state[1] + 3 * state[2], state[2] == 1


def only_action(state):
    return np.ones(1)


def largest_error(values, true_values):
    return abs(values - true_values).max()


# The same line as a simulator with one-hot states, on which a network with no hidden layer is a table.
SIMULATED = rlrun.Simulation(
    start, move, ranges=[[0, 1]] * 3, actions=1, gamma=0.5, target_policy=only_action, measured_states=10
)
TABLE = {"network": "mlp", "network.hidden": [], "learner": "td", "step_rule": "constant"}


def test_prediction_learns_from_the_same_rewards_and_is_measured_in_the_tasks_units():
    results = run(**KEYS | TABLE | {"task": SIMULATED}, steps=6000, every=3, metrics=["rmsve", largest_error])
    detail = results.detail(results.best.setting_id[0])
    assert detail["weights"][0, 1].ravel() == pytest.approx([1, 2 / sd_after(2), 3 / sd_after(3)])
    assert detail["values"][0, -1] == pytest.approx(detail["true_values"], abs=0.002)
    assert results.curves.groupby("metric")["mean"].last().max() < 0.002


def test_a_series_of_large_numbers_is_predicted_as_well_as_one_of_small_numbers():
    angles = np.arange(5000) / 10
    errors = []
    for size in 1, 1000:
        np.savetxt(
            "wave.csv",
            size * np.column_stack([np.sin(angles), np.cos(angles)]),
            delimiter=",",
            header="a,b",
            comments="",
        )
        keys = {"task": "series", "task.path": "wave.csv", "task.cumulant": "a", "task.gamma": 0.9, "final_share": 0.2}
        results = run(**keys, network="mlp", network__hidden=[16], learner="stream_td", runs=4)
        errors.append(results.best.final[0] / size)
    assert max(errors) < 0.5  # the returns have a root mean square of 5


@pytest.mark.parametrize(
    "keys",
    [
        {"task": "collision", "network": "mlp"},
        {"task": "series"},
        {"task": "series", "network": "mlp", "target": "n_step", "target.n": 2},
    ],
)
def test_it_is_refused_where_prediction_cannot_use_it(keys):
    with pytest.raises(rlrun.InputError, match=r"agent\.scale_rewards is for"):
        plan_of(**keys, agent__scale_rewards=True)
