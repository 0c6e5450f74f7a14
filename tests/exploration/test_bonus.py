"""A memory's `bonus` is added to the reward that is learned from, and to nothing that is measured."""

import numpy as np
import pytest

import rlrun
from tests.helpers import curve, planned, run

# Each episode is one step that pays 1. At α = 1 the value is then the last reward that was learned from.
ONE_STEP = rlrun.MDP(np.eye(2, k=1)[:, None], [[1], [0]], 0.9, [1, 0], terminal=[1])
KEYS = {"task": ONE_STEP, "alpha": 1, "episodes": 5, "runs": 2, "agent.evaluate_every": 1}


class Counts:
    def __init__(self, size):
        self.size = size
        self.count = 0

    def observe(self, step):
        self.count += 1

    def bonus(self, step):
        return self.size * step.reward / self.count


def counting(allowed, memory: Counts, size=6.0):
    return allowed / allowed.sum()


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_a_bonus_is_learned_from_but_not_measured_and_evaluation_does_not_count(engine):
    metrics = ["return", "evaluation_return", "rmsve"]
    curves = run(exploration=counting, metrics=metrics, engine=engine, agent__evaluation_episodes=3, **KEYS).curves
    means = {name: rows["mean"].tolist() for name, rows in curves.groupby("metric")}
    assert means["return"] == means["evaluation_return"] == [1] * 5
    assert means["rmsve"] == pytest.approx(6 / np.arange(1, 6))


def test_a_replayed_step_keeps_the_bonus_that_it_had():
    keys = KEYS | {"agent.replay": 3, "agent.replay_capacity": 1, "metrics": ["rmsve"], "engine": "numpy"}
    assert curve(exploration=counting, **keys)[0] == pytest.approx(6 / np.arange(1, 6))


def test_the_sum_of_reward_and_bonus_is_what_is_scaled():
    keys = KEYS | {"agent.scale_rewards": True, "metrics": ["rmsve"], "engine": "numpy"}
    assert curve(exploration=counting, **keys)[0] == pytest.approx(6 / np.arange(1, 6))


@pytest.mark.parametrize("engine", ["auto", "numpy"])
def test_a_bonus_that_is_not_finite_is_an_error(engine):
    class Endless:
        def bonus(self, step):
            return np.log(step.reward - 1)

    def endless(allowed, memory: Endless):
        return allowed / allowed.sum()

    with pytest.raises((rlrun.InputError, rlrun.JobsFailed), match=r"`bonus` .* must return one finite number"):
        run(exploration=endless, engine=engine, **KEYS)


def test_prediction_refuses_a_bonus():
    with pytest.raises(rlrun.InputError, match="has a `bonus`, which is for control"):
        planned(task="collision", learner="td", exploration=counting)


class Optimism:
    def bonus(self, state):
        return 1.0 + state


def calls_it(allowed, state, memory: Optimism):
    weights = allowed * memory.bonus(state)
    return weights / weights.sum()


def does_not_call_it(allowed, memory: Optimism):
    return allowed / allowed.sum()


def test_a_bonus_that_takes_no_step_is_the_functions_own_or_a_mistake():
    assert curve(exploration=calls_it, metrics=["rmsve"], engine="numpy", **KEYS).tolist() == [[0] * 5]
    with pytest.raises(rlrun.InputError, match=r"is not `def bonus\(self, step\)`"):
        planned(exploration=does_not_call_it, **KEYS)
