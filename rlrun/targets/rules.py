"""The targets as an agent uses them. Each YAML file in conf/target names a function here.

A target is a window of rewards, and a rule that weights the actions of the state where the window stops.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from rlrun.jit import inlined
from rlrun.values import Array, Range

# The next state's action values, the behaviour's probabilities there, the action taken there, a uniform random
# number, and the weights to fill in.
BOOTSTRAP = "void(float64[::1], float64[::1], int64, float64, float64[::1])"

Length = Annotated[int, Range(1, 10_000)]
Window = Literal["rollout", "sliding"]


@inlined
def greedy_action(values: Array, probabilities: Array, taken: int, uniform: float, out: Array) -> None:
    best, ties = -math.inf, 0
    for value in values:
        if value > best:
            best, ties = value, 0
        ties += value == best
    to_skip = int(uniform * ties)
    for action in range(len(values)):
        out[action] = values[action] == best and to_skip == 0
        to_skip -= values[action] == best


@inlined
def taken_action(values: Array, probabilities: Array, taken: int, uniform: float, out: Array) -> None:
    for action in range(len(values)):
        out[action] = action == taken


@inlined
def expected_action(values: Array, probabilities: Array, taken: int, uniform: float, out: Array) -> None:
    for action in range(len(values)):
        out[action] = probabilities[action]


@inlined
def fold(reward: float, gamma: float, later_rewards: float, later_discount: float) -> tuple[float, float]:
    """Put one step in front of the return `later_rewards + later_discount · bootstrap value`."""
    return reward + gamma * later_rewards, gamma * later_discount


@dataclass(frozen=True)
class Target:
    bootstrap: Callable[[Array, Array, int, float, Array], None] = greedy_action
    n: int = 1
    sliding: bool = True
    off_policy: bool = False  # it is about the greedy policy, so an exploratory action cuts a trace
    cut: bool = False  # an exploratory action also ends a return
    needs_next_action: bool = False
    needs_probabilities: bool = False
    estimators: int = 1


def one_step() -> Target:
    return Target()


def n_step(n: Length = 3) -> Target:
    return Target(n=n)


def one_step_q() -> Target:
    return Target(off_policy=True)


def sarsa(n: Length = 1, window: Window = "sliding") -> Target:
    return Target(taken_action, n, window == "sliding", needs_next_action=True)


def expected_sarsa() -> Target:
    return Target(expected_action, needs_probabilities=True)


def double_q() -> Target:
    return Target(off_policy=True, estimators=2)


def n_step_q(n: Length = 5, window: Window = "rollout", cut: bool = False) -> Target:
    return Target(greedy_action, n, window == "sliding", off_policy=True, cut=cut)


def advantage(n: Length = 5, window: Window = "rollout") -> Target:
    return Target(n=n, sliding=window == "sliding")
