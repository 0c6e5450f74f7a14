"""The compiled simulators against Gymnasium's, and Catch against its rules."""

import importlib
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest

from rlrun.compiler import compiled
from rlrun.tasks.catch import catch
from rlrun.tasks.exact import optimal_action_values
from rlrun.tasks.gym import gym
from tests.helpers import assert_near, planned, run

IDS = {
    "cartpole": "CartPole-v1",
    "acrobot": "Acrobot-v1",
    "pendulum": "Pendulum-v1",
    "mountain_car_continuous": "MountainCarContinuous-v0",
}


def function_of(name):
    return getattr(importlib.import_module(f"rlrun.tasks.{name}"), name)


def take_step(dynamics, action, seen):
    reward, terminated, _ = dynamics.step(action)
    seen[0], seen[1] = reward, terminated
    seen[2:] = dynamics.observation


@pytest.mark.parametrize("name", IDS)
def test_each_step_is_gymnasiums(name):
    """Pushing with the velocity reaches the walls, the goals and the top speeds. Both take each step from one state."""
    task, rng, theirs = function_of(name)(), np.random.default_rng(0), gymnasium.make(IDS[name]).unwrapped
    assert task.max_steps == gymnasium.spec(IDS[name]).max_episode_steps
    limits, seen, events = task.world.limits, np.zeros(2 + task.world.observation_size), Counter()
    theirs.reset(seed=0)
    with task.world.open(rng) as ours:
        ours.reset()
        for _ in range(3000):
            share = float(ours.state[-1] > 0) if rng.random() < 0.7 else rng.random()
            if limits is None:
                action = round(share * (theirs.action_space.n - 1))
            else:
                action = limits[0] + share * (limits[1] - limits[0])
            theirs.state = ours.state.copy()
            observation, reward, terminated, _, _ = theirs.step(action)
            compiled(take_step)(ours, action, seen)
            np.testing.assert_allclose(seen, [reward, terminated, *observation], rtol=1e-6, atol=1e-7)
            events["ends"] += terminated
            events["bounds"] += (observation == theirs.observation_space.high)[-1] or observation[-1] == 0
            if terminated:
                ours.reset()
                theirs.reset()
    assert events["ends"] or name == "pendulum"
    assert events["bounds"] or limits is None


def test_the_acrobots_speeds_are_capped_as_in_gymnasium():
    theirs = gymnasium.make("Acrobot-v1").unwrapped
    with function_of("acrobot")().world.open(np.random.default_rng(0)) as ours:
        ours.state[:] = theirs.state = np.array([0.0, 1.0, 12.0, 28.0])
        ours.step(2)
        observation = theirs.step(2)[0]
        assert (abs(observation) == theirs.observation_space.high)[-2:].all()
        np.testing.assert_allclose(ours.observation, observation, atol=1e-5)


@pytest.mark.parametrize("name", IDS)
def test_the_starts_actions_and_tiles_are_gymnasiums(name):
    keys = {"ranges": [[-1, 1]] * 4} if name == "cartpole" else {}
    ours, (stepped,) = function_of(name)(**keys).world, gym(IDS[name], **keys)
    np.testing.assert_equal(ours.limits, stepped.world.limits)
    assert len(ours.actions) == len(stepped.world.actions)
    for found, expected in zip(ours.tiles(), stepped.world.tiles(), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6)
    theirs = gymnasium.make(IDS[name])
    with ours.open(np.random.default_rng(7)) as dynamics:
        dynamics.reset()
        np.testing.assert_allclose(dynamics.observation, theirs.reset(seed=7)[0], atol=1e-6)


@pytest.mark.parametrize("name", [*IDS, "catch"])
def test_no_extra_is_needed(name, monkeypatch):
    monkeypatch.setitem(sys.modules, "gymnasium", None)
    keys = {"runs": 1, "episodes": 2, "task.max_steps": 5, "engine": "numpy"}
    assert run(task=name, metrics=["length"], **keys).summary.auc.item() == 5


def test_another_id_or_an_argument_steps_gymnasiums_environment():
    assert "gymnasium" not in [one.name for one in planned(task="cartpole").job.digests]
    other = planned(task="cartpole", task__id="CartPole-v0")
    assert other.problem.config.setup.max_steps == 200
    assert "gymnasium" in [one.name for one in other.job.digests]
    keys = {"runs": 1, "episodes": 3, "engine": "numpy", "metrics": ["return"]}
    assert run(task="cartpole", task__kwargs__sutton_barto_reward=True, **keys).summary.auc.item() == -1


def test_catch_shows_a_ball_and_a_paddle_and_can_always_be_won():
    task = catch(gamma=0.9)
    model, boards = task.world.model, task.feature_sets["board"].reshape(-1, 10, 5)
    starts = np.flatnonzero(model.start)
    assert boards[starts, 0].tolist() == np.eye(5).tolist()
    assert (boards[starts, 9] == [0, 0, 1, 0, 0]).all()
    assert (boards.sum(axis=(1, 2)) == 2).all()
    assert len(np.unique(boards, axis=0)) == len(boards)
    assert optimal_action_values(model, 0.9)[starts].max(axis=1) == pytest.approx(0.9**8)


def test_a_random_paddle_catches_one_ball_in_five():
    results = run(task="catch", exploration__epsilon=1, episodes=500, metrics=["return", "length"])
    runs = results.runs.set_index("metric")
    assert_near(runs.auc["return"], 1 / 5 - 4 / 5)
    assert (runs.auc["length"] == 9).all()


def test_the_defaults_learn():
    assert run(task="catch", runs=3, metrics=["greedy_value"]).summary.final.item() > 0.9 * 0.99**8
    acrobot = run(task="acrobot", runs=40, metrics=["return"], final_share=0.1)
    assert_near(acrobot.runs.final, -123.7, source_runs=40)  # as measured with other random numbers
