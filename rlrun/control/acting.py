"""How an agent chooses its actions, in training and in evaluation."""

import math
from typing import NamedTuple

import numpy as np

from rlrun.control.linear import Estimates, Rows, action_values
from rlrun.control.plug_ins import call_rule
from rlrun.exploration.rules import epsilon_greedy_probabilities
from rlrun.jit import inlined
from rlrun.values import Array


class Policy(NamedTuple):
    rule: int  # the address of the exploration's probabilities
    heads: int
    estimators: int
    limits: Array  # a continuous action's lowest and highest values; no rows for discrete actions
    # An entry for each action:
    values: Array
    probabilities: Array
    spare: Array
    votes: Array


@inlined
def head_values(policy: Policy, estimates: Estimates, head: int, rows: Rows, row: int) -> None:
    """Fill `policy.values`. Double Q acts on the sum of its two estimators."""
    action_values(estimates, head * policy.estimators, rows, row, policy.values)
    for other in range(1, policy.estimators):
        action_values(estimates, head * policy.estimators + other, rows, row, policy.spare)
        for action in range(len(policy.values)):
            policy.values[action] += policy.spare[action]


@inlined
def mean_values(policy: Policy, estimates: Estimates, rows: Rows, row: int, out: Array) -> None:
    """The action values, averaged over the heads and their estimators."""
    for action in range(len(out)):
        out[action] = 0.0
    for head in range(policy.heads):
        head_values(policy, estimates, head, rows, row)
        for action in range(len(out)):
            out[action] += policy.values[action] / (policy.heads * policy.estimators)


@inlined
def explore(policy: Policy, estimates: Estimates, head: int, rows: Rows, row: int, level: float) -> None:
    """Fill `policy.probabilities` for training."""
    head_values(policy, estimates, head, rows, row)
    if not len(policy.limits):
        call_rule(policy.rule, (policy.values, level, policy.probabilities))


@inlined
def vote(policy: Policy, estimates: Estimates, rows: Rows, row: int, epsilon: float) -> None:
    """Fill `policy.probabilities` from the plurality of the heads' greedy actions. A head splits its vote on a tie."""
    for action in range(len(policy.votes)):
        policy.votes[action] = rows.absent[row, action]
    for head in range(policy.heads):
        head_values(policy, estimates, head, rows, row)
        epsilon_greedy_probabilities(policy.values, 0.0, policy.probabilities)
        for action in range(len(policy.votes)):
            policy.votes[action] += policy.probabilities[action]
    epsilon_greedy_probabilities(policy.votes, epsilon, policy.probabilities)


@inlined
def add_noise(policy: Policy, noise: float, rng: np.random.Generator, unclipped: Array, action: Array) -> None:
    """Perturb the mean action in `policy.values`, and clip it."""
    for dimension in range(len(action)):
        unclipped[dimension] = policy.values[dimension]
        if noise > 0:
            unclipped[dimension] += noise_sd(policy.limits, dimension, noise) * rng.standard_normal()
        action[dimension] = min(max(unclipped[dimension], policy.limits[0, dimension]), policy.limits[1, dimension])


@inlined
def noise_sd(limits: Array, dimension: int, noise: float) -> float:
    return noise * max(math.fabs(limits[0, dimension]), math.fabs(limits[1, dimension]))
