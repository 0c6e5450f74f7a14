"""What is measured of an agent between its steps: its updates, and with a finite model its values and policies."""

from typing import Any

import numpy as np

from rlrun.compiler.graph.update import UPDATES, total_of
from rlrun.training.control.agent import Agent
from rlrun.training.measures.policy_value import PolicyValue
from rlrun.values import Array


class MeanOverUpdates:
    """Over those of all members since it was last asked."""

    def __init__(self, name: str, approximator: Any) -> None:
        self.total, self.updates = (approximator.layout.offset(total_of(one)) for one in (name, UPDATES))
        self.members, self.counted = approximator.shape.weight_sets, 0.0

    def __call__(self, agent: Agent, halt: Array) -> float:
        total, updates = 0.0, 0.0
        for member in range(self.members):
            state = agent.estimates.approximator.state(member)
            total, updates = total + state[self.total], updates + state[self.updates]
            state[self.total] = 0.0
        new, self.counted = updates - self.counted, updates
        return total / new if new > 0 else np.nan


class ActionValueError:
    """The root of the mean square, over all the actions of some states."""

    def __init__(self, states: Array, true: Array) -> None:
        self.states, self.true = states, true

    def __call__(self, agent: Agent, halt: Array) -> float:
        total, count = 0.0, 0
        for state in self.states:
            allowed = agent.estimates.allowed(state)
            total += (np.where(allowed, agent.estimates.mean(state) - self.true[state], 0.0) ** 2).sum()
            count += allowed.sum()
        return np.sqrt(total / count)


class GreedyValue:
    def __init__(self, states: Array, value: PolicyValue) -> None:
        self.states, self.value = states, value

    def __call__(self, agent: Agent, halt: Array) -> float:
        fill_greedy(agent, self.states, self.value.policy)
        return self.value(halt)


class TrainingValue(GreedyValue):
    """The mean over the heads."""

    def __call__(self, agent: Agent, halt: Array) -> float:
        total = 0.0
        for head in range(agent.estimates.heads):
            for state in self.states:
                self.value.policy[state] = agent.method.training_policy(agent.estimates.of_head(head, state), state)
            total += self.value(halt)
        return total / agent.estimates.heads


class ActorValue(GreedyValue):
    def __call__(self, agent: Agent, halt: Array) -> float:
        for state in self.states:
            self.value.policy[state] = agent.method.policy(state)
        return self.value(halt)


def fill_greedy(agent: Agent, states: Array, policy: Array) -> None:
    for state in states:
        best = agent.estimates.plurality(state)
        policy[state] = best / best.sum()
