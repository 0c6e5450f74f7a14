"""agent.scale_rewards, against NumPy and closed forms."""

import numpy as np
import pytest

import rlrun
from tests.helpers import run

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
