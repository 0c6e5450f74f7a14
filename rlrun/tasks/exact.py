"""What a model says exactly: state distributions, values, emphasis and optimal action values."""

from typing import NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.model import END, Model
from rlrun.values import Array

MAX_STATES = 10_000  # the solves are dense: this many take 0.8 GB a matrix
_MAX_SWEEPS = 100_000
_SWEEPS_BEFORE_SOLVING = 4_000  # enough for any gamma up to 0.99
_MAX_SOLVED_STATES = 2_000
_MAX_IMPROVEMENTS = 50
_TOLERANCE = 1e-14


class TargetPolicy(NamedTuple):
    """A target policy whose value is to be learned. Leaving its states ends its episode."""

    policy: Array
    name: str = "target policy"
    states: Array | None = None  # a mask; all states by default
    arrival_reward: Array | None = None  # added to the model's reward on arriving in a state

    def members(self) -> Array:
        return np.ones(len(self.policy), bool) if self.states is None else self.states

    def bonus(self) -> Array:
        """The arrival reward, with a last entry of 0 that END indexes."""
        return np.append(np.zeros(len(self.policy)) if self.arrival_reward is None else self.arrival_reward, 0.0)


class ExactValues(NamedTuple):
    """A question's Bellman equation v = r + Pv, over those of its states that can be reached."""

    states: Array
    P: Array  # discounted
    r: Array
    v: Array
    interest: Array

    def weights(self, d: Array) -> Array:
        """d·i on these states, normalised."""
        weights = d[self.states] * self.interest
        return weights / weights.sum()

    def emphasis(self, d: Array, n: int = 1) -> Array:
        """m = D⁻¹(I − (Pⁿ)ᵀ)⁻¹ d·i, and 0 where d is."""
        d = d[self.states]
        mass = np.linalg.solve(np.eye(len(d)) - np.linalg.matrix_power(self.P, n).T, d * self.interest)
        return np.divide(mass, d, out=np.zeros_like(d), where=d > 0)


def solve_question(
    model: Model, gamma: float, question: TargetPolicy, reached: Array, interest: Array, source: str
) -> ExactValues:
    states = np.flatnonzero(question.members() & reached)
    if gamma == 1 and question.states is None:
        refuse_endless(model, question.policy, reached, "under the target policy", source)
    P = gamma * model.transition_matrix(question.policy)[np.ix_(states, states)]
    r = (question.policy * model.expectation(model.reward + question.bonus()[model.next_state])).sum(axis=1)[states]
    return ExactValues(states, P, r, np.linalg.solve(np.eye(len(states)) - P, r), interest[states])


def refuse_endless(model: Model, policy: Array, reached: Array, how: str, source: str) -> None:
    if (stuck := reached & ~model.can_end(policy)).any():
        raise InputError(
            f"{source}: gamma is 1, but from state {model.states[stuck.argmax()]} the episode never ends {how}, "
            "so its value is not defined. Use a gamma below 1, or add a way to `end`."
        )


def stationary_distribution(model: Model, policy: Array, source: str) -> Array:
    """The long-run share of steps in each state, when each episode is followed by another."""
    if len(model.states) > MAX_STATES:
        raise InputError(f"{source} has {len(model.states):,} states. Prediction takes at most {MAX_STATES:,}.")
    kept = np.flatnonzero(_recurrent_states(model, policy, source))
    ends = (policy * model.expectation(model.next_state == END)).sum(axis=1)
    chain = model.transition_matrix(policy)[np.ix_(kept, kept)] + np.outer(ends[kept], model.start[kept])
    d = np.zeros(len(model.states))
    # Adding 1 everywhere folds Σd = 1 into d(I − chain) = 0.
    d[kept] = np.maximum(np.linalg.solve((np.eye(len(kept)) - chain + 1).T, np.ones(len(kept))), 0)
    return d / d.sum()


def _recurrent_states(model: Model, policy: Array, source: str) -> Array:
    reached = model.reachable(model.start > 0, policy)
    candidates = reached & ~model.can_end(policy)
    if not candidates.any():
        return reached
    # Some states never end the episode, so in the long run the stream stays in a closed set of them.
    from scipy.sparse import coo_array, csgraph  # slow to import, and episodic tasks never need it

    tails, heads = model.edges(policy)
    graph = coo_array((np.ones(len(tails)), (tails, heads)), shape=(len(reached), len(reached)))
    _, component = csgraph.connected_components(graph, connection="strong")
    left = component[tails][component[tails] != component[heads]]
    pivot = np.arange(len(reached)) == (candidates & ~np.isin(component, left)).argmax()
    closed, feeding = model.reachable(pivot, policy), model.reachable(pivot, policy, backward=True)
    if (apart := reached & ~feeding & ~model.can_end(policy)).any():
        raise InputError(
            f"{source}: the behaviour policy can get stuck away from state {model.states[pivot.argmax()]}, for example "
            f"in state {model.states[apart.argmax()]}, so runs have no common state distribution. "
            "Send final states to `end`."
        )
    return closed


def optimal_action_values(model: Model, gamma: float) -> Array | None:
    """q* by value iteration: −inf for actions that do not exist, and None if it does not settle."""
    v, absent = np.zeros(len(model.states) + 1), np.where(model.allowed, 0, -np.inf)
    acts = model.reachable(model.start > 0, model.uniform_policy)
    for sweep in range(min(_MAX_SWEEPS, 10**9 // len(model.state))):
        q = model.expectation(model.reward + gamma * v[model.next_state]) + absent
        new = np.where(acts, q.max(axis=1), 0)
        if np.abs(new - v[:-1]).max() <= _TOLERANCE * max(1, np.abs(new).max()):
            return q
        v[:-1] = new
        if sweep == _SWEEPS_BEFORE_SOLVING and gamma < 1 and len(model.states) <= _MAX_SOLVED_STATES:
            v[:-1] = np.where(acts, _policy_iteration(model, gamma, q), 0)
    return None


def policy_action_values(model: Model, gamma: float, policy: Array) -> Array | None:
    """q_π, or None if it is not finite."""
    acts = model.reachable(model.start > 0, model.uniform_policy)
    if len(acts) > MAX_STATES:
        raise InputError(f"A policy's true values are solved for at most {MAX_STATES:,} states. Leave out rmsve.")
    if gamma == 1 and (acts & ~model.can_end(policy)).any():
        return None
    P, r = acts[:, None] * model.transition_matrix(policy), (policy * model.expectation(model.reward)).sum(axis=1)
    v = np.linalg.solve(np.eye(len(acts)) - gamma * P, r)
    return model.expectation(model.reward + gamma * np.append(v, 0)[model.next_state])


def _policy_iteration(model: Model, gamma: float, q: Array) -> Array:
    """The values of a policy improved from q's greedy one. The work does not grow as gamma nears 1."""
    states, choice = np.arange(len(q)), q.argmax(axis=1)
    for _ in range(_MAX_IMPROVEMENTS):
        policy = np.arange(q.shape[1]) == choice[:, None]
        r = model.expectation(model.reward)[states, choice]
        v = np.linalg.solve(np.eye(len(q)) - gamma * model.transition_matrix(policy), r)
        q = np.where(
            model.allowed, model.expectation(model.reward + gamma * np.append(v, 0)[model.next_state]), -np.inf
        )
        better = q.max(axis=1) > q[states, choice] + _TOLERANCE * max(1, np.abs(v).max())
        if not better.any():
            break
        choice = np.where(better, q.argmax(axis=1), choice)
    return v


def epsilon_optimal_policy(model: Model, gamma: float, epsilon: float, source: str) -> Array:
    """Uniform over the optimal actions, mixed with a share ε of the uniform policy."""
    q = optimal_action_values(model, gamma)
    if q is None:
        raise InputError(f"{source}: the optimal values do not settle at task.gamma={gamma:g}. Use a smaller one.")
    best = np.isclose(q, q.max(axis=1, keepdims=True), rtol=1e-9, atol=1e-12) & model.allowed
    return (1 - epsilon) * best / np.maximum(best.sum(axis=1, keepdims=True), 1) + epsilon * model.uniform_policy
