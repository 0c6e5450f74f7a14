"""Gymnasium's own environments, and small ones that report what the agent did."""

import sys

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from rlrun.tasks.exact import optimal_action_values
from rlrun.tasks.gym import gym
from tests.helpers import assert_near, curve, detail, run

UNIT = spaces.Box(-1, 1, (1,))


class Probe(gymnasium.Env):
    """Episodes of one step, which pay `pay(action)` and end with the given flags."""

    def __init__(self, observations=UNIT, actions=UNIT, flags=(True, False), pay=lambda action: 1.0, seen=None):
        self.observation_space, self.action_space, self.flags, self.pay = observations, actions, flags, pay
        observations.seed(0)
        self.observation = observations.sample() if seen is None else seen

    def reset(self, *, seed=None, options=None):
        return self.observation, {}

    def step(self, action):
        return self.observation, self.pay(action), *self.flags, {}


@pytest.fixture
def probe():
    def register(**arguments):
        gymnasium.registry.pop("Probe-v0", None)
        gymnasium.register("Probe-v0", lambda: Probe(**arguments))
        return {"task": "gym", "task.id": "Probe-v0", "runs": 1}

    yield register
    del gymnasium.registry["Probe-v0"]


@pytest.mark.parametrize(("name", "value"), [("FrozenLake-v1", 0.542026), ("Taxi-v4", 6.327464)])
def test_a_table_gives_the_exact_optimum(name, value):
    model = gym(name)[0].world.model
    starts = model.start > 0
    assert model.start[starts] @ optimal_action_values(model, 0.99)[starts].max(axis=1) == pytest.approx(
        value, abs=1e-6
    )


def test_gymnasiums_cliff_is_ours():
    keys = {"alpha": 0.5, "episodes": 50, "runs": 3, "metrics": ["return"]}
    assert (
        curve(task="gym", task__id="CliffWalking-v1", task__gamma=1, **keys).tolist()
        == curve(task="cliff", **keys).tolist()
    )


@pytest.mark.parametrize(("task", "least"), [("frozen_lake", 0.9 * 0.542), ("taxi", 0.9 * 6.327)])
def test_tabular_configs_come_near_the_optimum(task, least):
    assert run(task=task, runs=4, metrics=["greedy_value"]).summary.final.item() > least


def test_cartpole_learns():
    assert run(task="cartpole", runs=1, metrics=["return"], final_share=0.1).summary.final.item() > 195


def test_cacla_reaches_the_goal_of_continuous_mountain_car():
    results = run(task="mountain_car_continuous", runs=3, metrics=["evaluation_return"])
    assert_near(results.runs.final, 97.9, source_runs=3, precision=0.05)


def test_the_gaussian_actor_swings_the_pendulum_up():
    """One episode's return has a standard deviation of about 90, and a random policy's is near −1,200."""
    keys = {"agent.evaluate_every": 1500, "agent.evaluation_episodes": 50}
    assert run(task="pendulum", runs=1, **keys).summary.final[0] == pytest.approx(-170, abs=4 * 90 / np.sqrt(50))


def test_a_table_is_a_prediction_task_too():
    errors = curve(task="frozen_lake", learner="lstd", runs=2)[0]
    assert errors[-1] < errors[0] / 4


@pytest.mark.parametrize(("flags", "value"), [((True, False), 1), ((True, True), 1), ((False, True), 2)])
def test_only_truncation_bootstraps(probe, flags, value):
    keys = probe(actions=spaces.Discrete(1), flags=flags)
    assert curve(task__gamma=0.5, alpha=1, episodes=60, metrics=["q_max"], **keys)[0, -1] == pytest.approx(value)


def test_noise_is_a_share_of_half_the_box_around_its_middle_and_is_off_in_evaluation(probe):
    keys = probe(actions=spaces.Box(-4, 2, (3,)), pay=lambda action: float(np.mean((action + 1) ** 2)))
    keys |= {"actor_alpha": 0, "exploration.epsilon": 0.5, "exploration.noise": 0.05, "episodes": 4000}
    training, evaluation = run(metrics=["return", "evaluation_return"], **keys).summary.auc
    assert training == pytest.approx(0.5 * (0.05 * 3) ** 2, rel=0.1)
    assert evaluation == 0


@pytest.mark.parametrize("keys", [{"learner": "cacla"}, {"learner": "actor_critic", "network": "mlp"}])
def test_an_actor_learns_alike_wherever_its_box_lies(probe, keys):
    def returns(middle):
        box = spaces.Box(middle - 4.0, middle + 4.0, (1,), np.float64)
        task = probe(actions=box, pay=lambda action: -(((action[0] - middle - 2) / 8) ** 2))
        return run(episodes=300, metrics=["return", "evaluation_return"], **task, **keys).summary.final.tolist()

    around_zero = returns(0)
    assert around_zero[1] > -((2 / 8) ** 2)
    assert returns(22) == pytest.approx(around_zero, abs=1e-6)


def test_noisy_actions_are_clipped(probe):
    keys = probe(pay=lambda action: abs(float(action[0])))
    assert curve(exploration__epsilon=1, exploration__noise=1e9, actor_alpha=0, **keys).max() == 1


@pytest.mark.parametrize("learner", ["actor_critic", "cacla"])
def test_a_continuous_actor_finds_the_best_action_and_learns_only_from_noise(probe, learner):
    keys = probe(pay=lambda action: -(float(action[0] - 0.4) ** 2)) | {"learner": learner, "episodes": 3000}
    assert curve(exploration__epsilon=1, exploration__noise=0.2, metrics=["evaluation_return"], **keys)[0, -1] > -0.01
    assert not detail(exploration__epsilon=0, **keys)["weights"].any()


def test_dict_and_tuple_observations_are_flattened(probe):
    observations = spaces.Dict(view=UNIT, measurements=spaces.Tuple([spaces.Discrete(3), UNIT]))
    weights = detail(episodes=1, **probe(observations=observations, actions=spaces.Discrete(1)))["weights"][0, -1]
    assert (weights.size, np.count_nonzero(weights)) == (8 * 9 * 3 * 9, 8)


@pytest.mark.parametrize(
    ("space", "seen", "inputs"),
    [
        (spaces.Discrete(3, start=-1), 1, [0, 0, 1]),
        (spaces.Discrete(64), 5, np.eye(64)[5]),
        (spaces.MultiDiscrete([2, 3], start=[5, 0]), [5, 1], [1, 0, 0, 1, 0]),
        (spaces.Tuple([UNIT, spaces.Discrete(2), spaces.MultiBinary(2)]), ([-0.5], 1, [0, 1]), [-0.5, 0, 1, 0, 1]),
        (spaces.Dict(a=spaces.Discrete(20), b=UNIT), {"a": 7, "b": [0.25]}, [*np.eye(20)[7], 0.25]),
    ],
)
def test_discrete_values_reach_a_network_one_hot(probe, space, seen, inputs):
    """With no hidden layer, α = 1 and a reward of 1, the first update makes the weights equal to the inputs."""
    keys = probe(observations=space, actions=spaces.Discrete(1), seen=seen)
    keys |= {"network": "mlp", "network.hidden": [], "step_rule": "constant", "alpha": 1, "metrics": ["return"]}
    keys |= {"agent.replay": 0, "agent.batch": None, "agent.warmup": 0, "agent.target_period": 0}
    assert detail(episodes=1, **keys)["weights"][0, -1].ravel().tolist() == list(inputs)


def test_an_image_is_refused(probe, cli):
    probe(observations=spaces.Box(0, 255, (8, 8, 3), np.uint8))
    assert "an image" in cli("task=gym", "task.id=Probe-v0", status=2)


@pytest.mark.parametrize(
    ("name", "advice"), [("FrozenLak-v1", "FrozenLake-v1"), ("Taxi-v3", "Taxi-v4"), ("CartPole-v1", "task.ranges=")]
)
def test_a_wrong_id_says_what_to_do(cli, name, advice):
    assert advice in cli("task=gym", f"task.id={name}", status=2)


def test_a_missing_extra_says_how_to_install_it(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    assert 'pip install ".[gym]"' in cli("task=taxi", status=2)
