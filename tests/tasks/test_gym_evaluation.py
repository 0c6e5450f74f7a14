"""Evaluation meets an environment as training has left it, and leaves training as it is."""

import random
import threading

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.utils import EzPickle

import rlrun
from tests.helpers import run

BOTH = ["return", "evaluation_return"]
MODULE_RNG = np.random.default_rng(0)


@pytest.fixture
def own():
    def register(make):
        gymnasium.registry.pop("Own-v0", None)
        gymnasium.register("Own-v0", make)
        return {"task": "gym", "task.id": "Own-v0", "runs": 1, "episodes": 6, "agent.evaluate_every": 2}

    yield register
    gymnasium.registry.pop("Own-v0", None)


def curve_of(results, metric):
    return results.curves[results.curves.metric == metric]["mean"].tolist()


class OneStep(gymnasium.Env):
    def __init__(self, pay=lambda: 0.0):
        self.observation_space, self.action_space, self.pay = spaces.Discrete(1), spaces.Discrete(1), pay

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.pay(), True, False, {}


class Clock(OneStep):
    """Pays the number of steps that it has ever taken."""

    time = 0

    def __init__(self):
        super().__init__(self.tick)

    def tick(self):
        self.time += 1
        return self.time


class PickledByItsArguments(Clock, EzPickle):
    def __init__(self):
        Clock.__init__(self)
        EzPickle.__init__(self)


class SetBackByASeed(Clock):
    def reset(self, seed=None, options=None):
        if seed is not None:
            self.time = 0
        return super().reset(seed=seed)


class Locked(Clock):
    def __init__(self):
        super().__init__()
        self.lock = threading.Lock()


def clock_in_a_closure():
    time = 0

    def tick(reward):
        nonlocal time
        time += 1
        return time

    return wrappers.TransformReward(OneStep(), tick)


def closure_over_the_environment():
    inner = Clock()
    return wrappers.TransformReward(inner, lambda reward: inner.time)


def clock_in_a_part():
    return OneStep(PickledByItsArguments().tick)


CLOCKS = [
    Clock,
    PickledByItsArguments,
    SetBackByASeed,
    Locked,
    clock_in_a_closure,
    closure_over_the_environment,
    clock_in_a_part,
    lambda: wrappers.RecordEpisodeStatistics(Clock()),
]


@pytest.mark.parametrize("make", CLOCKS)
def test_evaluation_goes_on_from_the_clock_of_training_and_does_not_move_it(own, make):
    results = run(metrics=BOTH, agent__evaluation_episodes=3, **own(make))
    assert curve_of(results, "return") == [1, 2, 3, 4, 5, 6]
    assert curve_of(results, "evaluation_return") == [4, 6, 8]  # the means of 3, 4, 5, and so on
    assert [notice for notice in results.notices if "cannot be copied: lock." not in notice] == []
    assert bool(results.notices) == (make is Locked)


def test_a_clock_that_a_class_holds_is_not_moved(own):
    class Local(OneStep):
        def step(self, action):
            Clock.time += 1
            return 0, Clock.time, True, False, {}

    try:
        results = run(metrics=BOTH, **own(Local))
    finally:
        Clock.time = 0
    assert curve_of(results, "return") == [1, 2, 3, 4, 5, 6]
    assert curve_of(results, "evaluation_return") == [3, 5, 7]


def with_own_generator():
    environment = OneStep()
    environment.pay = lambda: environment.np_random.random()
    return environment


class SamplingItsClassesSpace(gymnasium.Env):
    observation_space, action_space = spaces.Discrete(10**6), spaces.Discrete(1)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self.observation_space.sample(), True, False, {}


@pytest.mark.parametrize(
    "make",
    [
        lambda: OneStep(lambda: np.random.random()),
        lambda: OneStep(lambda: random.random()),
        lambda: OneStep(np.random.random),
        lambda: OneStep(lambda: MODULE_RNG.random()),
        lambda: OneStep(random.Random(0).random),
        with_own_generator,
        SamplingItsClassesSpace,
    ],
)
def test_evaluation_has_random_numbers_of_its_own(own, make):
    keys = own(make)
    alone, evaluated = run(metrics=["return"], **keys), run(metrics=BOTH, **keys)
    assert curve_of(alone, "return") == curve_of(evaluated, "return")
    assert len({*curve_of(evaluated, "return"), *curve_of(evaluated, "evaluation_return")}) == 6 + 3
    assert evaluated.notices == []


def test_a_simulation_in_python_may_draw_from_the_global_generators():
    task = rlrun.Simulation(
        lambda rng: np.random.random(1),
        lambda state, action, rng: (state, state[0] + random.random(), True),
        ranges=[[0, 1]],
        actions=1,
        gamma=1,
    )
    keys = {"task": task, "engine": "numpy", "runs": 1, "episodes": 20}
    alone = curve_of(run(metrics=["return"], **keys), "return")
    assert alone == curve_of(run(metrics=BOTH, **keys), "return")
    assert alone != curve_of(run(metrics=["return"], seed=1, **keys), "return")


def test_prediction_on_such_a_simulation_repeats():
    def errors():
        task = rlrun.Simulation(
            lambda rng: np.random.random(1),
            lambda state, action, rng: (state, state[0], True),
            ranges=[[0, 1]],
            actions=1,
            gamma=1,
            target_policy=lambda state: np.ones(1),
            measured_states=2,
        )
        return curve_of(run(task=task, learner="td", engine="numpy", runs=1, steps=20), "rmsve")

    assert errors() == errors()


def test_evaluation_has_the_statistics_of_training_and_holds_them_still(own):
    class Counting(Clock):
        """Observes 0, 1, 2 and so on at its resets and steps."""

        def __init__(self):
            super().__init__()
            self.observation_space = spaces.Box(-np.inf, np.inf, (1,))

        def reset(self, seed=None, options=None):
            return np.float32([self.tick() - 1]), {}

        def step(self, action):
            return np.float32([self.tick() - 1]), 0.0, True, False, {}

    def make():
        normalized = wrappers.NormalizeObservation(Counting())
        return wrappers.TransformReward(normalized, lambda reward: normalized.obs_rms.mean[0])

    results = run(metrics=BOTH, agent__evaluation_episodes=5, task__ranges=[[-3, 3]], **own(make))
    # After n episodes and the next reset, training has seen 0 to 2n, whose mean is n.
    assert curve_of(results, "evaluation_return") == pytest.approx([2, 4, 6], abs=1e-3)


class Connected(OneStep):
    """Its state is on a server, which knows it by a number. Each episode pays 1, 2 and 3."""

    def __init__(self, server):
        super().__init__()
        self.number = len(server())
        self.server = server
        server().append(0)

    def reset(self, seed=None, options=None):
        self.server()[self.number] = 0
        return 0, {}

    def step(self, action):
        self.server()[self.number] += 1
        time = self.server()[self.number]
        return 0, time, time == 3, False, {}


SERVER = []


def the_server():
    return SERVER


def test_an_environment_whose_copy_would_share_a_connection_is_made_anew(own):
    keys = own(lambda: Connected(the_server)) | {"episodes": None, "steps": 12, "agent.evaluate_every": 1}
    results = run(metrics=BOTH, **keys)
    assert results.summary.auc.tolist() == [6, 6]
    assert ["cannot be copied" in notice for notice in results.notices] == [True]


def test_wrappers_keep_their_state_around_an_environment_that_cannot_be_copied(own):
    class Viewing(OneStep):
        def __init__(self):
            super().__init__()
            self.state = np.zeros(2)
            self.view = self.state[:1]

        def step(self, action):
            self.view += 1
            return 0, self.state[0], True, False, {}

    def make():
        clock = Clock()
        return wrappers.TransformReward(Viewing(), lambda reward: reward + 100 * clock.tick())

    results = run(metrics=BOTH, **own(make))
    assert curve_of(results, "evaluation_return") == [301, 502, 703]
    assert ["Only its wrappers" in notice for notice in results.notices] == [True]


def test_one_instance_for_all_is_not_evaluated(own):
    only = Clock()
    results = run(**own(lambda: only))
    assert "evaluation_return" not in set(results.summary.metric)
    assert any("share their state" in notice for notice in results.notices)


def test_an_environment_that_does_not_repeat_is_named(own):
    results = run(metrics=BOTH, **own(lambda: OneStep(np.random.default_rng().random)))
    assert ["does not repeat" in notice for notice in results.notices] == [True]


class Twice(gymnasium.Wrapper):
    def step(self, action):
        first = self.env.step(action)[1]
        observation, second, *rest = self.env.step(action)
        return observation, first + second, *rest


@pytest.mark.parametrize(
    ("wrap", "paid"),
    [
        (wrappers.NormalizeReward, 10),
        (lambda env: wrappers.ClipReward(wrappers.NormalizeReward(env), -1, 0.5), 10),
        (lambda env: wrappers.RecordEpisodeStatistics(wrappers.NormalizeReward(env)), 10),
        (lambda env: wrappers.ClipReward(wrappers.RecordEpisodeStatistics(env), -1, 1), 10),
        (lambda env: wrappers.NormalizeReward(wrappers.TransformReward(env, lambda r: 2 * r)), 20),
        (lambda env: Twice(wrappers.NormalizeReward(env)), 20),
    ],
)
def test_returns_are_in_the_environments_own_units_and_the_agent_learns_the_scaled_rewards(own, wrap, paid):
    def make():
        return wrap(OneStep(lambda: 10.0))

    results = run(metrics=[*BOTH, "q_max"], alpha=1, **own(make))
    assert curve_of(results, "return") == [paid] * 6
    assert curve_of(results, "evaluation_return") == [paid] * 3
    by_hand, scaled = make(), []
    for _ in range(5):
        by_hand.reset()
        scaled.append(by_hand.step(0)[1])
    assert curve_of(results, "q_max")[1:] == pytest.approx(scaled)
