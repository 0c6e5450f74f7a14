"""What a model says of an agent: the error of its values, and the worth of its policies."""

import math

import numpy as np

from rlrun.control.acting import Policy, explore, mean_values, vote
from rlrun.control.linear import Estimates, Rows
from rlrun.jit import compiled
from rlrun.tasks.model import END, Table
from rlrun.values import Array

GREEDY, VALUES = -1, -2
_NEGLIGIBLE = 1e-13


@compiled
def tabulate(
    policy: Policy, estimates: Estimates, rows: Rows, states: Array, head: int, level: float, out: Array
) -> None:
    """A head's training policy in some states. In place of a head, GREEDY and VALUES ask for those."""
    for state in states:
        if head == GREEDY:
            vote(policy, estimates, rows, state, 0.0)
        elif head == VALUES:
            mean_values(policy, estimates, rows, state, policy.probabilities)
        else:
            explore(policy, estimates, head, rows, state, level)
        for action in range(out.shape[1]):
            out[state, action] = policy.probabilities[action]


def start_value(table: Table, policy: Array, gamma: float, max_steps: int, halt: Array) -> float:
    """The expected discounted return. With γ = 1 a policy that loops has none, so there the step cap counts."""
    mass = np.zeros((2, len(policy)))
    mass[0, table.start_states] = table.start_probability
    return _follow(table, policy, gamma, float(max_steps) if gamma == 1 else math.inf, mass, halt)


@compiled
def _follow(table: Table, policy: Array, gamma: float, horizon: float, mass: Array, halt: Array) -> float:
    """Push the discounted state distribution forward, collecting rewards, until nothing is left of it."""
    value, left, time = 0.0, 1.0, 0
    while left > _NEGLIGIBLE and time < horizon and not halt[0]:
        here, there, left = mass[time % 2], mass[1 - time % 2], 0.0
        for state in range(len(here)):
            if here[state] < _NEGLIGIBLE**2:
                continue
            for action in range(table.actions):
                pair, share = state * table.actions + action, here[state] * policy[state, action]
                for outcome in range(table.first[pair], table.first[pair + 1] if share else 0):
                    flow = share * table.probability[outcome]
                    value += flow * table.reward[outcome]
                    if table.next_state[outcome] != END:
                        there[table.next_state[outcome]] += gamma * flow
                        left += gamma * flow
            here[state] = 0.0
        time += 1
    return value
