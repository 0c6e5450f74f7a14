"""Action probabilities and schedules."""

import numpy as np
import pytest

from rlrun.exploration.epsilon_greedy import on_action_values
from rlrun.exploration.softmax import softmax
from tests.helpers import curve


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
