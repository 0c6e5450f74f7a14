"""What is measured of an agent between its steps, with a finite model: its values and its policies.

Each class is a probe: the loop calls it with the agent, and puts the number that it returns on a metric's curve.
"""

import numpy as np

from rlrun.training.control.actor import GaussianActor, SoftmaxActor
from rlrun.training.control.agent import Agent
from rlrun.training.measures.policy_value import PolicyValue
from rlrun.values import Array, read_only


class ActionValueError:
    """The root of the mean squared error of the action values, over all the actions of some states.

    If it is `centered`, the mean error is first taken from each error.
    """

    def __init__(self, states: Array, true: Array, centered: bool) -> None:
        self.states = read_only(states)
        self.true = read_only(true)
        self.centered = centered

    def __call__(self, agent: Agent, halt: Array) -> float:
        offset = self._mean_error(agent) if self.centered else 0.0
        squares = 0.0
        count = 0
        for state in self.states:
            allowed = agent.estimates.allowed(state)
            errors = np.where(allowed, agent.values(state) - self.true[state] - offset, 0.0)
            squares += (errors**2).sum()
            count += allowed.sum()
        return np.sqrt(squares / count)

    def _mean_error(self, agent: Agent) -> float:
        total = 0.0
        count = 0
        for state in self.states:
            allowed = agent.estimates.allowed(state)
            total += np.where(allowed, agent.values(state) - self.true[state], 0.0).sum()
            count += allowed.sum()
        return total / count


class _ValueOfPolicy:
    """A probe that writes one of the agent's policies into `value`, for the `states` that can be reached."""

    def __init__(self, states: Array, value: PolicyValue) -> None:
        self.states = read_only(states)
        self.value = value


class GreedyValue(_ValueOfPolicy):
    """The exact value of the greedy policy."""

    def __call__(self, agent: Agent, halt: Array) -> float:
        fill_greedy(agent, self.states, self.value.policy)
        return self.value(halt)


class TrainingValue(_ValueOfPolicy):
    """The exact value of the policy that the agent trains with, as a mean over its heads."""

    def __call__(self, agent: Agent, halt: Array) -> float:
        assert not isinstance(agent.method, GaussianActor)
        total = 0.0
        for head in range(agent.estimates.heads):
            for state in self.states:
                outputs = agent.estimates.of_head(head, state)
                self.value.policy[state] = agent.method.training_policy(outputs, state)
            total += self.value(halt)
        return total / agent.estimates.heads


class ActorValue(_ValueOfPolicy):
    """The exact value of the policy that an actor has learned."""

    def __call__(self, agent: Agent, halt: Array) -> float:
        assert isinstance(agent.method, SoftmaxActor)
        for state in self.states:
            self.value.policy[state] = agent.method.policy(state)
        return self.value(halt)


def fill_greedy(agent: Agent, states: Array, policy: Array) -> None:
    """Write the greedy policy's probabilities into the rows of some states. Tied actions share them."""
    for state in states:
        is_best = agent.estimates.plurality(state)
        policy[state] = is_best / is_best.sum()
