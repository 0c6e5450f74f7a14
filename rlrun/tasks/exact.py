"""What a model says exactly: state distributions, values, emphasis and optimal action values.

`source` is always the task's name in messages.
"""

from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.model import Model
from rlrun.values import END, Array

MAX_SOLVED_STATES = 10_000  # the solves are dense: this many take 0.8 GB a matrix

# Limits on the search for optimal values. A sweep of value iteration looks at every outcome once.
_MAX_SWEEPS = 100_000
_MAX_OUTCOMES_SWEPT = 10**9
_SWEEPS_BEFORE_POLICY_ITERATION = 4_000  # enough for any gamma up to 0.99
MAX_STATES_IN_POLICY_ITERATION = 2_000
_MAX_IMPROVEMENTS = 50
_TOLERANCE = 1e-14


class TargetPolicy(NamedTuple):
    """A policy whose value is to be learned. It may cover only some states, and leaving those ends its episode."""

    policy: Array
    name: str = "target policy"
    states: Array | None = None  # a mask; all states by default
    arrival_reward: Array | None = None  # added to the model's reward on arriving in a state

    def members(self) -> Array:
        """The mask of the states that the policy covers."""
        if self.states is None:
            return np.ones(len(self.policy), bool)
        return self.states

    def bonus(self) -> Array:
        """The arrival reward of each state, and then a 0 that END indexes."""
        if self.arrival_reward is None:
            return np.zeros(len(self.policy) + 1)
        return np.append(self.arrival_reward, 0.0)


class ExactValues(NamedTuple):
    """A target policy's Bellman equation v = r + Pv and its solution, over those of its states that are visited."""

    states: Array  # their numbers
    P: Array  # discounted
    r: Array
    v: Array
    interest: Array

    def weights(self, d: Array) -> Array:
        """Each state's weight in an error: the state distribution d times the interest, scaled to sum to 1."""
        weights = d[self.states] * self.interest
        return weights / weights.sum()

    def emphasis(self, d: Array, n: int = 1) -> Array:
        """The true emphasis for n-step returns: m = D⁻¹(I − (Pⁿ)ᵀ)⁻¹ d·i, and 0 where d is."""
        d = d[self.states]
        P_n = np.linalg.matrix_power(self.P, n)
        mass = np.linalg.solve(np.eye(len(d)) - P_n.T, d * self.interest)
        return np.divide(mass, d, out=np.zeros_like(d), where=d > 0)


def solve_values(
    model: Model, gamma: float, target: TargetPolicy, visited: Array, interest: Array, source: str
) -> ExactValues:
    """Solve a target policy's Bellman equation, over the states that the behaviour has `visited`."""
    if gamma == 1 and target.states is None:
        refuse_endless(model, target.policy, visited, "under the target policy", source)
    states = np.flatnonzero(target.members() & visited)
    P = gamma * model.transition_matrix(target.policy)[np.ix_(states, states)]
    rewards = model.reward + target.bonus()[model.next_state]
    r = model.policy_expectation(target.policy, rewards)[states]
    v = np.linalg.solve(np.eye(len(states)) - P, r)
    return ExactValues(states, P, r, v, interest[states])


def refuse_endless(model: Model, policy: Array, visited: Array, how: str, source: str) -> None:
    """For gamma = 1, raise an error if an episode cannot end. `how` names the policy, as in "under any policy"."""
    stuck = visited & ~model.can_end(policy)
    if stuck.any():
        raise InputError(
            f"{source}: gamma is 1, but from state {model.states[stuck.argmax()]} the episode never ends {how}, "
            "so its value is not defined. Use a gamma below 1, or add a way to `end`. "
            "If the task is never meant to end, mark it as `continuing`."
        )


def stationary_distribution(model: Model, policy: Array, source: str) -> Array:
    """The long-run share of steps in each state, when each episode is followed by another."""
    size = len(model.states)
    if size > MAX_SOLVED_STATES:
        raise InputError(f"{source} has {size:,} states. Prediction takes at most {MAX_SOLVED_STATES:,}.")
    kept = np.flatnonzero(_recurrent_states(model, policy, source))
    end_probability = model.policy_expectation(policy, model.next_state == END)
    chain = model.transition_matrix(policy)[np.ix_(kept, kept)]
    chain += np.outer(end_probability[kept], model.start[kept])  # an episode's end leads to a start

    # Adding 1 everywhere folds Σd = 1 into d(I − chain) = 0.
    system = np.eye(len(kept)) - chain + 1
    solution = np.linalg.solve(system.T, np.ones(len(kept)))
    d = np.zeros(size)
    d[kept] = np.maximum(solution, 0)
    return d / d.sum()


def _recurrent_states(model: Model, policy: Array, source: str) -> Array:
    """The states that a stream of episodes keeps coming back to."""
    visited = model.visited(policy)
    endless = visited & ~model.can_end(policy)
    if not endless.any():
        return visited

    # In the long run the stream is trapped among endless states. There must be only one such trap.
    trapped = trapped_state(model, policy, endless)
    is_trapped = np.arange(len(visited)) == trapped
    apart = endless & ~model.reachable(is_trapped, policy, backward=True)
    if apart.any():
        raise InputError(
            f"{source}: the behaviour policy can get stuck away from state {model.states[trapped]}, for example "
            f"in state {model.states[apart.argmax()]}, so runs have no common state distribution. "
            "Let those lead to each other, or send final states to `end`."
        )
    return model.reachable(is_trapped, policy)


def trapped_state(model: Model, policy: Array, endless: Array) -> int:
    """The first endless state in a *trap*: a set of states that all lead to each other, and nowhere else."""
    from scipy.sparse import coo_array, csgraph  # slow to import, and episodic tasks never need it

    size = len(endless)
    origins, destinations = model.edges(policy)
    graph = coo_array((np.ones(len(origins)), (origins, destinations)), shape=(size, size))
    _, component = csgraph.connected_components(graph, connection="strong")
    is_exit = component[origins] != component[destinations]
    has_exit = np.isin(component, component[origins][is_exit])
    return int(np.argmax(endless & ~has_exit))


def look_ahead(model: Model, gamma: float, v: Array) -> Array:
    """The action values q(s, a) = E[r + γ v(s')]."""
    next_value = np.append(v, 0.0)[model.next_state]  # END indexes the 0
    return model.expectation(model.reward + gamma * next_value)


def most_sweeps(model: Model) -> int:
    """The number of sweeps after which value iteration gives up."""
    return min(_MAX_SWEEPS, _MAX_OUTCOMES_SWEPT // len(model.state))


def optimal_action_values(model: Model, gamma: float) -> Array | None:
    """q* by value iteration: −inf for actions that do not exist, and None if it does not settle."""
    visited = model.visited(model.uniform_policy)
    can_solve = gamma < 1 and len(model.states) <= MAX_STATES_IN_POLICY_ITERATION
    v = np.zeros(len(model.states))
    for sweep in range(most_sweeps(model)):
        q = np.where(model.allowed, look_ahead(model, gamma, v), -np.inf)
        new_v = np.where(visited, q.max(axis=1), 0)
        if np.abs(new_v - v).max() <= _rounding_error(new_v):
            return q
        v = new_v
        if sweep == _SWEEPS_BEFORE_POLICY_ITERATION and can_solve:
            v = np.where(visited, _policy_iteration(model, gamma, q), 0)
    return None


def _policy_iteration(model: Model, gamma: float, q: Array) -> Array:
    """The values of a policy improved from q's greedy one. The work does not grow as gamma nears 1."""
    states = np.arange(len(model.states))
    actions = np.arange(len(model.actions))
    choice = q.argmax(axis=1)
    for _ in range(_MAX_IMPROVEMENTS):
        policy = actions == choice[:, None]
        r = model.expectation(model.reward)[states, choice]
        v = np.linalg.solve(np.eye(len(states)) - gamma * model.transition_matrix(policy), r)
        q = np.where(model.allowed, look_ahead(model, gamma, v), -np.inf)
        can_improve = q.max(axis=1) > q[states, choice] + _rounding_error(v)
        if not can_improve.any():
            break
        choice = np.where(can_improve, q.argmax(axis=1), choice)
    return v


def _rounding_error(v: Array) -> float:
    """The largest change in these values that counts as none."""
    return _TOLERANCE * max(1, np.abs(v).max())


def policy_action_values(model: Model, gamma: float, policy: Array) -> Array | None:
    """A policy's true action values q_π, or None if they are not finite."""
    size = len(model.states)
    if size > MAX_SOLVED_STATES:
        raise InputError(
            f"A policy's true values are solved for at most {MAX_SOLVED_STATES:,} states. Leave out rmsve."
        )
    visited = model.visited(model.uniform_policy)
    if gamma == 1 and (visited & ~model.can_end(policy)).any():
        return None
    P = model.transition_matrix(policy)
    P[~visited] = 0  # a loop among these would leave the equations with no solution
    r = model.policy_expectation(policy, model.reward)
    v = np.linalg.solve(np.eye(size) - gamma * P, r)
    return look_ahead(model, gamma, v)


def epsilon_optimal_policy(model: Model, gamma: float, epsilon: float, source: str) -> Array:
    """The policy that is uniform over the optimal actions, mixed with a share ε of the uniform policy."""
    q = optimal_action_values(model, gamma)
    if q is None:
        raise InputError(f"{source}: the optimal values do not settle at task.gamma={gamma:g}. Use a smaller one.")
    best_value = q.max(axis=1, keepdims=True)
    is_best = np.isclose(q, best_value, rtol=1e-9, atol=1e-12) & model.allowed
    best_count = np.maximum(is_best.sum(axis=1, keepdims=True), 1)
    return (1 - epsilon) * is_best / best_count + epsilon * model.uniform_policy
