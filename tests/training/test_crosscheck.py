"""Before any work, a user's functions are called as Python and compiled, and a learner must be pure."""

import itertools
import random
import sys
import time
from collections import defaultdict
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import rlrun
from rlrun.compiler.graph import evaluate
from rlrun.compiler.python.library import HANDLERS
from rlrun.exploration import Action
from rlrun.learners import Scalar, Weights, sqrt, td_error
from rlrun.targets import ActionReturn, Greedy, Return
from rlrun.training.crosscheck.compare import compare
from tests.helpers import planned

CLIFF = {"task": "cliff"}
COLLISION = {"task": "collision", "learner": "td"}


def explores(q, allowed):
    weights = allowed * (2 + np.tanh(q))
    return weights / weights.sum()


class Surprise:
    def __init__(self):
        self.total = 0.0

    def observe(self, step):
        self.total += np.tanh(step.reward)


def remembers(allowed, memory: Surprise):
    return allowed / allowed.sum()


def looks(observation):
    chance = (1 + np.tanh(observation[0])) / 2
    return np.array([chance, 1 - chance])


class Novelty:
    def bonus(self, step):
        return np.tanh(step.next_observation[0] - step.observation[0])


def pays(allowed, memory: Novelty):
    return allowed / allowed.sum()


def adds_noise(mean, scale, rng):
    return Action(np.tanh(mean) + scale * rng.normal(), scale)


def squashes_q(rewards, discounts, q_next) -> ActionReturn:
    return ActionReturn(np.tanh(rewards[0]), discounts[0], action=Greedy(q_next[0]))


def squashes_v(rewards, discounts) -> Return:
    return Return(np.tanh(rewards[0]), discounts[0])


def start(rng):
    return rng.uniform(0, 1, 1)


def move(state, action, rng):
    return np.clip(state + 0.2 * action - 0.1, 0, 1), -1.0, state[0] > 0.9


def evenly(state):
    return np.array([0.5, 0.5])


def squashed_start(rng):
    return np.tanh(rng.uniform(0, 1, 1))


def squashed_move(state, action, rng):
    return np.tanh(state + 0.1 * action), -1.0, False


def squashed_policy(state):
    return np.array([np.tanh(state[0]), 1 - np.tanh(state[0])])


def simulation(start=start, move=move, **keys):
    return rlrun.Simulation(start, move, ranges=[[0, 1]], actions=2, gamma=0.5, measured_states=2, rollouts=2, **keys)


@pytest.mark.parametrize(
    ("function", "keys"),
    [
        (explores, CLIFF | {"exploration": explores}),
        (remembers, COLLISION | {"exploration": remembers}),
        (looks, {"task": "cartpole", "exploration": looks}),
        (pays, {"task": "cartpole", "exploration": pays}),
        (adds_noise, {"task": "pendulum", "exploration": adds_noise}),
        (squashes_q, CLIFF | {"target": squashes_q}),
        (squashes_v, COLLISION | {"target": squashes_v}),
        (squashed_start, {"task": simulation(start=squashed_start)}),
        (squashed_move, {"task": simulation(move=squashed_move)}),
        (squashed_policy, {"task": simulation(target_policy=squashed_policy, behavior_policy=evenly), "learner": "td"}),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_fault_of_the_compiler_stops_the_command_and_names_the_function(function, keys, monkeypatch):
    planned(**keys)
    monkeypatch.setitem(HANDLERS, np.tanh, HANDLERS[np.sin])
    monkeypatch.setattr("rlrun.compiler.python.calling._forms", defaultdict(list))
    line = function.__code__.co_firstlineno
    with pytest.raises(rlrun.InputError, match=f"test_crosscheck.py, line {line}: {function.__name__} does not do"):
        planned(**keys)
    planned(**keys, engine="numpy")


class State(NamedTuple):
    w: Weights


def step(s, t, p, factor):
    return State(s.w + p.alpha * factor * td_error(s.w, t) * t.x)


def damped(s: State, t, p) -> State:
    return step(s, t, p, sqrt(t.mu))


def test_a_fault_of_the_engine_stops_the_command_and_names_the_learner(monkeypatch, tmp_path):
    planned(task="collision", learner=damped, alpha=0.1)
    monkeypatch.setenv("RLRUN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr("rlrun.compiler.machine._loaded", {})
    monkeypatch.setitem(evaluate._INTRINSICS, "sqrt", "fabs")
    for task in ("collision", "cliff"):
        with pytest.raises(rlrun.InputError, match="damped does not do the same when it is compiled"):
            planned(task=task, learner=damped, alpha=0.1)


def test_rounding_at_a_tie_or_in_chaos_is_no_difference():
    def first_is_greater(out, x):
        out[0] = x[0] > x[1]

    def iterates(out, x):
        out[0] = x[0]
        for _ in range(100):
            out[0] = 4 * out[0] * (1 - out[0])

    for function in first_is_greater, iterates:

        def rounds_up(out, x, function=function):
            function(out, np.array([np.nextafter(x[0], 1), x[1]]))

        python, machine = np.zeros((2, 1))
        function(python, np.full(2, 0.3))
        rounds_up(machine, np.full(2, 0.3))
        assert abs(python - machine) > 0.01
        compare(function, function, rounds_up, [(np.zeros(1), np.full(2, 0.3))])


def test_the_order_of_sorted_ties_is_no_difference():
    def ranks(out, counts):
        out[:] = np.argsort(counts)

    def ranks_backward(out, counts):
        out[:] = np.argsort(counts)[::-1]

    compare(ranks, ranks, ranks_backward, [(np.zeros(2), np.array([3, 3]))])
    with pytest.raises(rlrun.InputError):
        compare(ranks, ranks, ranks_backward, [(np.zeros(2), np.array([3, 4]))])


def test_an_error_on_one_side_and_an_extra_draw_are_differences():
    def draws(rng):
        rng.random()

    def fails(rng):
        raise IndexError("too far")

    with pytest.raises(rlrun.InputError, match="Python raises IndexError"):
        compare(fails, fails, draws, [(np.random.default_rng(0),)])
    with pytest.raises(rlrun.InputError, match="draws does not do the same"):
        compare(draws, draws, lambda rng: None, [(np.random.default_rng(0),)])


def test_built_in_functions_are_not_compared(monkeypatch):
    monkeypatch.setattr("rlrun.training.crosscheck.compare._outcome", None)
    for task in ("collision", "cliff", "cartpole"):
        planned(task=task)
    with pytest.raises(TypeError):
        planned(**CLIFF, exploration=explores)


@pytest.mark.parametrize("name", ["gemetd_compat", "truncated_etd", "lsetd", "abtd", "true_online_etd"])
def test_a_sound_learner_passes(name, monkeypatch):
    monkeypatch.setattr("rlrun.training.crosscheck.learner.is_users", lambda function: True)
    planned(task="collision", learner=name)


UPDATES, RNG, CALLS, LAST = itertools.count(1), np.random.default_rng(0), [0], SimpleNamespace(reward=0.0)
TOTAL, SETTINGS = 0, SimpleNamespace(power=0.5, rng=np.random.default_rng(0))


def counts(s: State, t, p) -> State:
    return step(s, t, p, 1 / next(UPDATES))


def counts_in_a_list(s: State, t, p) -> State:
    CALLS[0] += 1
    return step(s, t, p, 1 / CALLS[0])


def draws(s: State, t, p) -> State:
    return step(s, t, p, np.random.normal())


def rarely_draws(s: State, t, p) -> State:
    return step(s, t, p, random.random() > 1e-9)


def has_a_generator(s: State, t, p) -> State:
    return step(s, t, p, RNG.random())


def borrows_a_generator(s: State, t, p) -> State:
    return step(s, t, p, SETTINGS.rng.random())


def makes_a_generator(s: State, t, p) -> State:
    return step(s, t, p, np.random.default_rng(0).random())


def reads_the_clock(s: State, t, p) -> State:
    return step(s, t, p, time.perf_counter_ns())


def _is_warm():
    global TOTAL
    TOTAL += 1
    return TOTAL > 1000


def warms_up(s: State, t, p) -> State:
    return step(s, t, p, _is_warm())


def keeps_the_last_reward(s: State, t, p) -> State:
    before, LAST.reward = LAST.reward, t.reward
    return step(s, t, p, before)


IMPURE = {
    counts: "reads `UPDATES`",
    counts_in_a_list: r"changes `CALLS\[0\]`",
    draws: "draws random numbers with `np.random.normal`",
    rarely_draws: "draws random numbers with `random.random`",
    has_a_generator: "draws random numbers with `RNG`",
    borrows_a_generator: "changes `SETTINGS.rng`",
    makes_a_generator: "draws random numbers with `np.random.default_rng`",
    reads_the_clock: "gives another result",
}


@pytest.mark.parametrize("engine", ["auto", "numpy"])
@pytest.mark.parametrize("learner", IMPURE)
def test_a_learner_with_hidden_state_is_refused(learner, engine):
    with pytest.raises(rlrun.InputError, match=f"{learner.__name__} {IMPURE[learner]}"):
        planned(task="collision", learner=learner, alpha=0.1, engine=engine)


@pytest.mark.parametrize(("learner", "name"), [(warms_up, "TOTAL"), (keeps_the_last_reward, "LAST.reward")])
def test_so_is_one_whose_first_calls_look_alike(learner, name):
    for _ in range(2):
        with pytest.raises(rlrun.InputError, match=f"changes `{name}`"):
            planned(task="cliff", learner=learner, alpha=0.1)


class CountingState(NamedTuple):
    w: Weights
    count: Scalar


CACHE, LOG = {}, []


def counts_in_its_state(s: CountingState, t, p) -> CountingState:
    power = CACHE.setdefault("power", SETTINGS.power)
    return CountingState(step(s, t, p, (s.count + 1) ** -power).w, count=s.count + 1)


def logs(s: State, t, p) -> State:
    LOG.append(t.reward)
    print(t.reward, file=sys.stderr)
    return step(s, t, p, 1)


def test_a_count_in_the_state_a_cache_and_a_log_in_plain_python_are_allowed():
    planned(task="collision", learner=counts_in_its_state, alpha=0.1)
    planned(task="collision", learner=logs, alpha=0.1, engine="numpy")
