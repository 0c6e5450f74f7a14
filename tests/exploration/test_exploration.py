"""Action probabilities and schedules."""

import numpy as np
import pytest

from rlrun.exploration.epsilon_greedy import on_action_values
from rlrun.exploration.ou_noise import Drift, ou_noise
from rlrun.exploration.softmax import softmax
from rlrun.exploration.ucb import Visits, ucb
from tests.helpers import curve, run


def test_epsilon_goes_to_all_actions_that_exist_and_ties_share_the_rest():
    q = np.array([1, 1, 0, -np.inf])
    assert on_action_values(q, allowed=np.isfinite(q), epsilon=0.3) == pytest.approx([0.45, 0.45, 0.1, 0])


def test_softmax_does_not_overflow():
    assert softmax(np.array([1e4, 1e4 + 2 * np.log(3)]), temperature=2) == pytest.approx([0.25, 0.75])
    assert softmax(np.array([1.0, 2.0]), temperature=0).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"epsilon": 0.3}, [0.3, 0.3, 0.3, 0.3]),
        ({"epsilon": 1, "final_epsilon": 0.2, "decay_steps": 100}, [1, 0.6, 0.2, 0.2]),
        ({"epsilon": 0.2, "final_epsilon": 1, "decay_steps": 100}, [0.2, 0.6, 1, 1]),
        ({"epsilon": 1, "final_epsilon": 0.01, "decay_steps": 100, "schedule": "exponential"}, [1, 0.1, 0.01, 0.01]),
        ({"epsilon": 1, "final_epsilon": 0.2, "decay_steps": 0}, [0.2, 0.2, 0.2, 0.2]),
        ({"knots": [[0, 0], [50, 1], [150, 0.5]]}, [0, 1, 0.75, 0.5]),
    ],
    ids=str,
)
def test_schedule(keys, expected):
    keys = {f"exploration.{key}": value for key, value in keys.items()}
    by_episode = curve(task="deep_sea", exploration="epsilon_greedy", episodes=30, runs=1, metrics=["epsilon"], **keys)
    assert by_episode[0, [0, 5, 10, 29]] == pytest.approx(expected)  # an episode has 10 steps


DECAY = {"task": "deep_sea", "exploration": "epsilon_greedy", "episodes": 8, "runs": 1, "agent.evaluate_every": 1}
DECAY |= {"exploration.epsilon": 1, "exploration.final_epsilon": 0, "metrics": ["epsilon", "evaluation_return"]}


@pytest.mark.parametrize("length", [{"exploration.decay_steps": 40}, {"exploration.decay_episodes": 4}])
def test_a_schedule_does_not_restart_and_stands_still_in_warm_up_and_evaluation(length):
    assert curve(**DECAY, **length)[0] == pytest.approx([1, 0.75, 0.5, 0.25, 0, 0, 0, 0])
    assert curve(**DECAY, **length, agent__warmup=20)[0] == pytest.approx([1, 1, 1, 0.75, 0.5, 0.25, 0, 0])


@np.errstate(all="ignore")  # as in a run
def test_ucb_tries_each_action_and_then_takes_the_greatest_bound():
    memory, allowed, q = Visits(1, 4), np.array([True, True, True, False]), np.array([1.0, 0, 0, 9])
    memory.counts[0] = 16, 0, 0, 0
    assert ucb(q, 0, allowed, memory, c=1).tolist() == [0, 0.5, 0.5, 0]
    memory.counts[0] = 16, 4, 80, 0
    even = 1 / (np.sqrt(np.log(100)) * (1 / 2 - 1 / 4))
    assert ucb(q, 0, allowed, memory, c=0.99 * even).tolist() == [1, 0, 0, 0]
    assert ucb(q, 0, allowed, memory, c=1.01 * even).tolist() == [0, 1, 0, 0]


def test_ucb_counts_the_agents_visits():
    """With a huge c it takes the less tried action, so half of each two episodes go left."""
    left = curve(task="max_bias", exploration="ucb", exploration__c=1e9, episodes=20, runs=1, metrics=["left"])[0]
    assert left.reshape(-1, 2).sum(axis=1).tolist() == [1] * 10


def test_ucb_finds_the_cliffs_shortest_path():
    assert run(task="cliff", exploration="ucb", runs=3, metrics=["greedy_value"]).summary.final.item() == -13


def test_ou_noise_has_the_variance_that_it_states_and_restarts_with_each_episode():
    paths, rng = 20_000, np.random.default_rng(0)  # each dimension is a path of its own
    memory, mean, scale = Drift(paths), np.ones(paths), np.full(paths, 2.0)
    actions = [ou_noise(mean, scale, time % 30 == 0, rng, memory, noise=0.3, theta=0.2) for time in range(31)]
    for time in (0, 1, 29, 30):
        sd = 2 * 0.3 * np.sqrt((1 - 0.64 ** (time % 30 + 1)) / (1 - 0.64))
        assert actions[time].sd == pytest.approx(sd)
        assert (actions[time].value - 1).std() == pytest.approx(sd, rel=4 / np.sqrt(2 * paths))
    correlations = np.corrcoef([action.value for action in actions[28:]])
    assert [correlations[0, 1], correlations[1, 2]] == pytest.approx([0.8, 0], abs=4 / np.sqrt(paths))


def test_ou_noise_reaches_the_goal_of_continuous_mountain_car():
    keys = {"task": "mountain_car_continuous", "exploration": "ou_noise", "metrics": ["evaluation_return"]}
    assert run(**keys).runs.final.min() > 90
