"""An exploration and its memory's steps get a simulator's observations, as the simulator gave them."""

import numpy as np
import pytest

import rlrun
from rlrun.exploration import Action
from rlrun.exploration.step_reads import may_read_observations
from tests.helpers import finished, planned, run

PLAIN = {"engine": "numpy"}
NETWORK = {"network": "mlp", "network.hidden": [8], "agent.warmup": 0, "agent.batch": 4}


def start(rng):
    return np.array([100.0, rng.random()])


def move(state, action, rng):
    """The reward is the first number of the state that is left."""
    return np.array([state[0] + 1 + action, rng.random()]), state[0], state[0] > 105


def evenly(state):
    return np.array([0.5, 0.5])


WALK = rlrun.Simulation(
    start, move, ranges=[[100, 110], [0, 1]], actions=2, gamma=0.5, target_policy=evenly, measured_states=2, rollouts=2
)


def chance_of_0(observation):
    return 0.1 + 0.8 * abs(observation[1])


class Witness:
    """It raises if a step is not what `move` makes of the observation that the exploration acted on."""

    def __init__(self, observation_size):
        self.size = observation_size

    def observe(self, step):
        assert len(step.observation) == self.size == 2
        assert step.observation[0] == step.reward
        assert abs(step.mu - abs(step.action - chance_of_0(step.observation))) < 1e-12
        if step.next_state == -1:
            assert not step.next_observation.any()
        else:
            assert step.next_observation[0] == step.reward + 1 + step.action


def watching(allowed, observation, memory: Witness):
    chance = chance_of_0(observation)
    observation[:] = 0  # it is a copy
    return np.array([chance, 1 - chance])


@pytest.mark.parametrize(
    "keys",
    [
        {"target": "sarsa", "target.n": 3, "task.max_steps": 5},
        NETWORK | PLAIN | {"target": "one_step_q", "network.normalize": True, "agent.scale_rewards": True},
        {"target": "one_step"},
    ],
    ids=["tiles", "normalised network", "prediction"],
)
def test_they_get_the_raw_observations_of_each_step(keys):
    results = run(task=WALK, learner="td", exploration=watching, steps=60, runs=2, alpha=1e-3, **keys)
    assert np.isfinite(results.summary.auc).all()


def checks_policy(rewards, discounts, actions, pi_next) -> rlrun.targets.ActionReturn:
    next_position = rewards[0] + 1 + actions[0]
    assert discounts[0] == 0 or abs(pi_next[0][0] - next_position / 200) < 1e-12
    return rlrun.targets.ActionReturn(rewards[0], discounts[0], action=pi_next[0])


def by_position(observation):
    return np.array([observation[0] / 200, 1 - observation[0] / 200])


def test_a_target_asks_about_the_observation_of_a_replayed_step():
    keys = {"target.policy": "behavior", "agent.replay": 3, "agent.replay_capacity": 6, "steps": 60, "runs": 2}
    results = run(task=WALK, exploration=by_position, target=checks_policy, **keys)
    assert np.isfinite(results.summary.auc).all()


def against_the_swing(mean, scale, observation):
    return Action(np.array([-observation[2]]), sd=scale)


def test_a_continuous_action_can_follow_the_observation():
    part = planned(task="pendulum", exploration=against_the_swing, steps=1, target__n=1, **PLAIN)
    for training in finished(part.problem, part.settings):
        step = training.trial.agent.window[0]
        speed = training.trial.agent.estimates.facts.observations[step.state, 2]
        assert step.proposed == -speed != 0


class Sums:
    def __init__(self):
        self.total = 0.0

    def observe(self, step):
        self.total += step.observation[0]


def summing(allowed, memory: Sums):
    return allowed / allowed.sum()


@pytest.mark.parametrize("keys", [{"task": "cliff"}, {"task": "collision", "learner": "td"}])
def test_a_finite_task_refuses_them(keys):
    with pytest.raises(rlrun.InputError, match=r"reads `observation` .* so it needs a simulator"):
        planned(exploration=by_position, **keys)
    with pytest.raises(rlrun.InputError, match=r"test_observation.py, line \d+: there is no field observation"):
        planned(exploration=summing, **keys)


def test_steps_carry_observations_only_for_a_memory_that_may_read_them():
    class Rewards:
        def observe(self, step):
            self.last = step.reward

    class PassesItOn(Rewards):
        def bonus(self, step):
            return Sums().observe(step)

    assert not may_read_observations(Rewards)
    assert may_read_observations(Sums)
    assert may_read_observations(PassesItOn)
