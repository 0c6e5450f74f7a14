"""A prediction task's policies: what an exploration can read of them, and what each target policy makes of a step."""

from typing import Any, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.exploration.epsilon_greedy import epsilon_greedy
from rlrun.tasks.definition import SUM_TOLERANCE
from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.simulator import Dynamics
from rlrun.tasks.task import PredictionTask, SimulatedPrediction
from rlrun.values import END, Array


class Situation(NamedTuple):
    policies: Any
    state: int

    @property
    def greedy(self) -> Array:
        """The target policy stands in for the greedy one."""
        return self.policies.target(self.state)

    @property
    def behavior(self) -> Array:
        return self.policies.behavior(self.state)

    @property
    def allowed(self) -> Array:
        return self.policies.allowed(self.state)


class TabulatedPolicies:
    """With several target policies, the target is the mean of those that are active in a state."""

    def __init__(self, task: PredictionTask) -> None:
        members = np.array([question.members() for question in task.target_policies])
        total = sum(question.policy * question.members()[:, None] for question in task.target_policies)
        self._target = np.ascontiguousarray(total / np.maximum(members.sum(axis=0), 1)[:, None])
        self._behavior, self._allowed = np.ascontiguousarray(task.behavior, float), task.model.allowed

    def target(self, state: int) -> Array:
        return self._target[state].copy()

    def behavior(self, state: int) -> Array:
        return self._behavior[state].copy()

    def allowed(self, state: int) -> Array:
        return self._allowed[state].copy()


class ObservingPolicies:
    """A simulator's policies. They are asked only about its current state."""

    def __init__(self, task: SimulatedPrediction, dynamics: Dynamics) -> None:
        self.dynamics, self.epsilon = dynamics, float(task.behavior_epsilon)
        self._target, self._behavior = task.target_policy, task.behavior_policy or task.target_policy

    def target(self, state: int) -> Array:
        return _checked(self._target(self.dynamics.observation))

    def behavior(self, state: int) -> Array:
        return epsilon_greedy(_checked(self._behavior(self.dynamics.observation)), self.allowed(state), self.epsilon)

    def allowed(self, state: int) -> Array:
        return np.ones(len(self.target(state)), bool)


def _checked(probabilities: Array) -> Array:
    found = 1.0 * probabilities
    if not (found.min() >= 0 and abs(found.sum() - 1) <= SUM_TOLERANCE):
        raise InputError("A simulator's policy must give probabilities of at least 0 that sum to 1, in every state.")
    return found


class TabulatedQuestion:
    """One target policy of a finite task. Each table has an entry for each state, and a last one for no state."""

    def __init__(self, task: PredictionTask, question: TargetPolicy, emphasis: Array) -> None:
        self.members, self.bonuses = question.states, question.arrival_reward
        self.policy, self.no_state = np.ascontiguousarray(question.policy, float), len(question.policy)
        self.interest = np.append(np.ones(self.no_state) if task.interest is None else task.interest, 0.0)
        self.emphasis = emphasis

    def contains(self, state: int) -> bool:
        return self.members is None or self.members[state]

    def pi(self, step: Step) -> float:
        return self.policy[step.state, step.action]

    def reward(self, step: Step) -> float:
        return (
            step.reward
            if self.bonuses is None or step.next_state == END
            else step.reward + self.bonuses[step.next_state]
        )

    def interest_in(self, state: int) -> float:
        return self.interest[state]

    def emphasis_in(self, state: int) -> float:
        return self.emphasis[state]


class SimulatedQuestion:
    no_state = END

    def contains(self, state: int) -> bool:
        return True

    def pi(self, step: Step) -> float:
        return step.pi

    def reward(self, step: Step) -> float:
        return step.reward

    def interest_in(self, state: int) -> float:
        return 1.0

    def emphasis_in(self, state: int) -> float:
        return 0.0
