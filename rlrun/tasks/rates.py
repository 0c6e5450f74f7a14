"""What a continuing task's model says exactly, without a discount: reward rates and differential values.

A policy's *rate* g is its reward per step in the long run. Its *differential values* say how much more than the rate it
earns from each state, so they solve v = r − g + Pv. Adding a constant to them gives another solution, which is why
errors are centred. Where there are still other solutions, these functions raise an `InputError` that says why.
"""

from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.exact import (
    MAX_SOLVED_STATES,
    MAX_STATES_IN_POLICY_ITERATION,
    ExactValues,
    look_ahead,
    most_sweeps,
    trapped_state,
)
from rlrun.tasks.model import Model
from rlrun.values import Array

_SWEEPS_BETWEEN_SOLVES = 1_000
# These are shares of the largest action value.
_SETTLED = 1e-12
_TIED = 1e-8


class Solution(NamedTuple):
    """A reward rate, with its differential value for each state. Those are 0 in the states that were not asked for."""

    rate: float
    v: Array

    def action_values(self, model: Model) -> Array:
        """The differential action values q(s, a) = E[r − g + v(s')]."""
        return look_ahead(model, 1, self.v) - self.rate


def solve_policy(model: Model, policy: Array, states: Array, name: str) -> Solution:
    """Solve for a policy, in a mask of `states` that it never leaves. Its long-run mean of the values is 0."""
    if len(model.states) > MAX_SOLVED_STATES:
        raise InputError(f"A policy's reward rate is solved for at most {MAX_SOLVED_STATES:,} states.")
    trap = _trap(model, policy, states)
    apart = states & ~model.reachable(trap, policy, backward=True)
    if apart.any():
        raise InputError(
            f"The {name} never leads from state {model.states[apart.argmax()]} to state "
            f"{model.states[trap.argmax()]} or back, so it has no single reward rate and no differential values."
        )
    P = model.transition_matrix(policy)[np.ix_(states, states)]
    r = model.policy_expectation(policy, model.reward)[states]

    # I − P has no inverse. Adding 1 everywhere gives it one, even where the chain is periodic.
    system = np.eye(len(r)) - P + 1
    d = np.linalg.solve(system.T, np.ones(len(r)))
    rate = float(d @ r)
    values = np.linalg.solve(system, r - rate)
    v = np.zeros(len(states))
    v[states] = values - d @ values
    return Solution(rate, v)


def differential_values(model: Model, policy: Array, visited: Array, interest: Array, source: str) -> ExactValues:
    """A target policy's Bellman equation, in which the rate has been taken from each reward, and its solution."""
    try:
        solution = solve_policy(model, policy, visited, "target policy")
    except InputError as error:
        raise InputError(f"{source}: {error} Use a gamma below 1.") from None
    states = np.flatnonzero(visited)
    P = model.transition_matrix(policy)[np.ix_(states, states)]
    r = model.policy_expectation(policy, model.reward) - solution.rate
    return ExactValues(states, P, r[states], solution.v[states], interest[states])


def solve_optimum(model: Model) -> Solution:
    """The best rate and values that go with it, by relative value iteration. The values' plain mean is 0."""
    visited = model.visited(model.uniform_policy)
    apart = _kept_apart(model, model.allowed, visited)
    if apart:
        raise InputError(f"Some policy {apart}, so the best reward rate may depend on where it is.")

    v = np.zeros(len(visited))
    for sweep in range(1, most_sweeps(model) + 1):
        q = np.where(model.allowed, look_ahead(model, 1, v), -np.inf)
        best = q[visited].max(axis=1)
        gains = best - v[visited]  # the best rate lies between the least of these and the greatest
        if np.ptp(gains) <= _SETTLED * np.abs(best).max():
            return Solution(float(gains.mean()), v)
        v[visited] += gains / 2  # with whole steps, the values of a periodic chain would go round for ever
        if sweep % _SWEEPS_BETWEEN_SOLVES == 0 and len(v) <= MAX_STATES_IN_POLICY_ITERATION:
            v = _values_of_greedy(model, q, visited, otherwise=v)
        v[visited] -= v[visited].mean()
    raise InputError("The best reward rate does not settle: this task takes too long to get from state to state.")


def _values_of_greedy(model: Model, q: Array, visited: Array, otherwise: Array) -> Array:
    """A short cut for a chain that mixes slowly. Value iteration gets to its answer from any values."""
    greedy = np.eye(len(model.actions))[q.argmax(axis=1)]
    try:
        return solve_policy(model, greedy, visited, "greedy policy").v
    except InputError:
        return otherwise


def optimal_differential_values(model: Model) -> Array:
    """q*, with −inf for the actions that do not exist."""
    visited = model.visited(model.uniform_policy)
    q = np.where(model.allowed, solve_optimum(model).action_values(model), -np.inf)
    tolerance = _TIED * np.abs(q[visited].max(axis=1)).max()
    is_best = model.allowed & (q >= q.max(axis=1, keepdims=True) - tolerance)
    apart = _kept_apart(model, is_best, visited)
    if apart:
        raise InputError(f"An optimal policy {apart}, so several sets of differential values are equally true.")
    return q


def _trap(model: Model, policy: Array, states: Array) -> Array:
    """The mask of some of the states that all lead to each other, and nowhere else."""
    first = np.arange(len(states)) == trapped_state(model, policy, states)
    return model.reachable(first, policy)


def _kept_apart(model: Model, actions: Array, states: Array) -> str | None:
    """Words for a message, if a mask of actions offers two places to stay for ever, one of them with no way out."""
    trap = _trap(model, actions, states)
    must_enter = trap  # the states from which every action may lead on toward the trap
    while True:
        may_enter = model.expectation(must_enter[model.next_state]) > 0
        found = must_enter | (states & (may_enter | ~actions).all(axis=1))
        if (found == must_enter).all():
            break
        must_enter = found
    apart = states & ~must_enter
    if not apart.any():
        return None
    return f"never leads from state {model.states[apart.argmax()]} to state {model.states[trap.argmax()]} or back"
