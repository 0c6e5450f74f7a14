"""Environments that are not what they seem: untrue tables, hidden chance, odd shapes, and values outside a space."""

import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces, wrappers
from gymnasium.envs.toy_text import FrozenLakeEnv

from rlrun.errors import InputError
from rlrun.tasks.gym import gym
from rlrun.tasks.task import World
from tests.helpers import run

SHORT = {"runs": 1, "episodes": 4, "metrics": ["return"], "alpha": 0, "exploration.epsilon": 1}


@pytest.fixture
def own():
    def register(make, **spec):
        gymnasium.registry.pop("Own-v0", None)
        gymnasium.register("Own-v0", make, **spec)
        return SHORT | {"task": "gym", "task.id": "Own-v0"}

    yield register
    gymnasium.registry.pop("Own-v0", None)


def score(keys, **more):
    return run(**keys | more).summary.auc.item()


def has_table(id="Own-v0", **kwargs):
    return isinstance(gym(id, kwargs=kwargs)[0].world, World)


class Corridor(gymnasium.Env):
    """Three steps. `see` makes the observation from the time, and `pay` the reward from the environment."""

    def __init__(self, space=None, see=int, pay=lambda env: 1.0):
        self.observation_space = spaces.Discrete(4) if space is None else space
        self.action_space, self.see, self.pay = spaces.Discrete(1), see, pay

    def reset(self, seed=None, options=None):
        self.time = 0
        return self.see(0), {}

    def step(self, action):
        self.time += 1
        return self.see(self.time), self.pay(self), self.time == 3, False, {}


class Chain(gymnasium.Env):
    """By its table, the first action goes back to the start, and the second goes on with chance 0.8 and pays 1."""

    def __init__(self, size=3, first=0, as_list=False, true_chance=0.8, last_pay=1, clock=None, true_start=0):
        self.observation_space, self.action_space = spaces.Discrete(size, start=first), spaces.Discrete(2, start=first)
        self.first, self.last = first, first + size - 1
        self.true_chance, self.last_pay, self.clock, self.true_start = true_chance, last_pay, clock, true_start
        self.initial_state_distrib = np.eye(size)[0]
        self.P = {
            state: {
                first: [(1.0, first, 0, False)],
                first + 1: [(0.8, state + 1, 1, state == self.last), (0.2, state, 0, False)],
            }
            for state in range(first, first + size)
        }
        if as_list:
            self.P = [list(row.values()) for row in self.P.values()]

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state, self.time = self.first + self.true_start, 0
        return self.state, {}

    def step(self, action):
        self.time += 1
        if action == self.first:
            self.state, reward = self.first, 0
        elif self.np_random.random() >= self.true_chance:
            reward = 0
        elif self.state == self.last:
            return self.state, self.last_pay, True, False, {}
        else:
            self.state, reward = self.state + 1, 1
        return self.state, reward, False, self.time == self.clock, {}


def lake(kind=FrozenLakeEnv):
    return kind(desc=["SG"], is_slippery=False)


class TenfoldLake(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


class LakeWithOwnReset(FrozenLakeEnv):
    def reset(self, **arguments):
        return super().reset(**arguments)


@pytest.mark.parametrize(
    "make", [lambda: wrappers.TransformReward(lake(), lambda r: 10 * r), lambda: lake(TenfoldLake)]
)
def test_changed_rewards_are_the_ones_that_count(own, make):
    assert score(own(make)) == 10


@pytest.mark.parametrize(
    "make",
    [
        lambda: lake(LakeWithOwnReset),
        lambda: Chain(true_chance=0.75),
        lambda: Chain(size=30, last_pay=2),
        lambda: Chain(clock=500),
        lambda: Chain(true_start=1),
        lambda: FrozenLakeEnv(desc=["S" + "F" * random.randrange(1000) + "G"]),
    ],
)
def test_an_untrue_table_is_not_used(own, make):
    own(make)
    assert not has_table()


def test_a_fickle_passenger_is_stepped():
    assert not has_table("Taxi-v4", fickle_passenger=True)
    assert has_table("Taxi-v4", is_rainy=True)


@pytest.mark.parametrize(("first", "as_list"), [(0, False), (0, True), (1, False), (1, True)])
def test_a_true_table_is_used_in_any_form(own, first, as_list):
    own(lambda: Chain(first=first, as_list=as_list))
    model = gym("Own-v0")[0].world.model
    assert model.states == tuple(str(first + state) for state in range(3))
    assert model.transition_matrix(np.tile([0, 1], (3, 1))).tolist() == [[0.2, 0.8, 0], [0, 0.2, 0.8], [0, 0, 0.2]]


@pytest.mark.parametrize(("inner", "registered", "length"), [(5, None, 5), (5, 7, 5), (7, 4, 4)])
def test_the_shortest_time_limit_holds(own, inner, registered, length):
    keys = own(lambda: gymnasium.make("FrozenLake-v1", inner, desc=["SF"]), max_episode_steps=registered)
    assert score(keys, metrics=["length"]) == length
    assert has_table()


def test_an_old_generator_takes_its_seed(own):
    class Old(Corridor):
        def reset(self, seed=None, options=None):
            np.random.RandomState(seed)
            return super().reset()

    assert score(own(Old)) == 3


@pytest.mark.parametrize(
    "pay",
    [
        lambda env: env.observation_space.sample(),
        lambda env: env.np_random.random(),
        lambda env: np.random.random(),
        lambda env: random.random(),
    ],
)
def test_the_seed_decides_every_source_of_chance(own, pay):
    keys, before = own(lambda: Corridor(spaces.Discrete(10_000), pay=pay)), random.getstate()
    assert score(keys) == score(keys) != score(keys, seed=5)
    assert random.getstate() == before


@pytest.mark.parametrize(
    "arguments",
    [
        {"pay": lambda env: np.ones(1, np.float32)},
        {"space": spaces.MultiBinary([2, 2]), "see": lambda t: np.int8([[t // 2, t % 2], [0, 0]])},
        {"space": spaces.Box(-1, 1, (3, 3), np.int8), "see": lambda t: np.eye(3, dtype=np.int8) * (t % 2)},
        {"space": spaces.Box(0, 0.3, (1, 2)), "see": lambda t: np.full((1, 2), t * 0.1)},
        {"see": lambda t: None if t == 3 else t},
    ],
)
def test_odd_shapes_run(own, arguments):
    assert score(own(lambda: Corridor(**arguments))) == 3


@pytest.mark.parametrize(
    ("space", "seen"),
    [
        (spaces.Box(0, 3, (1,)), [np.nan]),
        (spaces.Box(0, 3, (1,)), [np.inf]),
        (spaces.Box(0, 3, (2,)), 1.0),
        (spaces.MultiBinary([2, 3]), np.zeros((3, 2))),
        (spaces.MultiBinary(2), [0, 2]),
        (spaces.Discrete(3), 3),
        (spaces.Discrete(3, start=1), 0),
        (spaces.Discrete(3), 0.5),
        (spaces.Discrete(3), "1"),
        (spaces.Dict(a=spaces.Discrete(2)), {"a": 0, "b": 1}),
        (spaces.Dict(a=spaces.Discrete(2)), {"b": 1}),
    ],
)
def test_an_observation_that_cannot_be_read_is_refused(own, space, seen):
    with pytest.raises(InputError, match="not in its space"):
        run(**own(lambda: Corridor(space, lambda t: seen)))


@pytest.mark.parametrize("keys", [{}, {"network": "mlp", "agent.warmup": 0}, {"engine": "numpy"}])
def test_observations_outside_a_box_give_one_notice(own, keys):
    results = run(**own(lambda: Corridor(spaces.Box(0, 1, (1,)), lambda t: [t])) | {"runs": 3, "alpha": 0.001} | keys)
    assert results.summary.auc.item() == 3
    assert ["outside the Box" in notice for notice in results.notices] == [True]


def test_a_last_observation_outside_a_box_gives_no_notice(own):
    assert run(**own(lambda: Corridor(spaces.Box(0, 2, (1,)), lambda t: [t]))).notices == []


def test_ranges_replace_wrong_bounds(own):
    """Within the declared bounds, the observations 1 and 2 share their tiles, and so their values."""
    keys = own(lambda: Corridor(spaces.Box(0, 1, (1,)), lambda t: [t]))
    keys |= {"alpha": 1, "task.gamma": 1, "metrics": ["q_mean"], "episodes": 10}
    assert run(task__ranges=[[0, 3]], **keys).summary.final.item() == pytest.approx((3 + 2 + 1) / 3)
    assert run(**keys).summary.final.item() == pytest.approx((2 + 1 + 2) / 3)


@pytest.mark.parametrize("reward", [np.nan, np.inf, None, "1", np.ones(2)])
def test_a_reward_must_be_one_finite_number(own, reward):
    with pytest.raises(InputError, match="one finite number"):
        run(**own(lambda: Corridor(pay=lambda env: reward)))
