"""A prediction task's policies: what an exploration can read of them, and what each target policy makes of a step."""

from typing import NamedTuple, Protocol

import numpy as np

from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.exploration.epsilon_greedy import epsilon_greedy
from rlrun.tasks.definition import SUM_TOLERANCE
from rlrun.tasks.exact import TargetPolicy
from rlrun.tasks.simulator import Dynamics
from rlrun.tasks.task import PredictionTask, SimulatedPrediction
from rlrun.values import END, Array


class Policies(Protocol):
    """A task's policies. Each method returns a new vector, which an exploration is free to change."""

    def target(self, state: int) -> Array:
        """Return the target policy's probabilities in a state."""

    def behavior(self, state: int) -> Array:
        """Return the probabilities of the task's own behaviour policy in a state."""

    def allowed(self, state: int) -> Array:
        """Return which actions a state has."""


class Situation(NamedTuple):
    """What an exploration can read of one state in prediction."""

    policies: Policies
    state: int

    @property
    def greedy(self) -> Array:
        """The target policy's probabilities, which stand in for the greedy policy."""
        return self.policies.target(self.state)

    @property
    def behavior(self) -> Array:
        """The probabilities of the task's own behaviour policy."""
        return self.policies.behavior(self.state)

    @property
    def allowed(self) -> Array:
        """Which actions the state has."""
        return self.policies.allowed(self.state)

    @property
    def observation(self) -> Array:
        """A simulator's current observation."""
        assert isinstance(self.policies, ObservingPolicies)
        return self.policies.dynamics.observation.copy()


class TabulatedPolicies:
    """A finite task's `Policies`. With several target policies, the target is the mean of those that have the state."""

    def __init__(self, task: PredictionTask) -> None:
        total = np.zeros(task.model.shape)
        count = np.zeros(len(total))
        for policy in task.target_policies:
            total += policy.policy * policy.members()[:, None]
            count += policy.members()
        self._target = total / np.maximum(count, 1)[:, None]
        self._behavior = np.ascontiguousarray(task.behavior, float)
        self._allowed = task.model.allowed

    def target(self, state: int) -> Array:
        return self._target[state].copy()

    def behavior(self, state: int) -> Array:
        return self._behavior[state].copy()

    def allowed(self, state: int) -> Array:
        return self._allowed[state].copy()


class ObservingPolicies:
    """A simulator's `Policies`. They are asked only about its current state, so they ignore `state`."""

    def __init__(self, task: SimulatedPrediction, dynamics: Dynamics) -> None:
        self.dynamics = dynamics
        self.epsilon = float(task.behavior_epsilon)
        self._target = task.target_policy
        self._behavior = task.behavior_policy or task.target_policy

    def target(self, state: int) -> Array:
        return _checked(self._target(self.dynamics.observation))

    def behavior(self, state: int) -> Array:
        probabilities = _checked(self._behavior(self.dynamics.observation))
        return epsilon_greedy(probabilities, self.allowed(state), self.epsilon)

    def allowed(self, state: int) -> Array:
        return np.ones(len(self.target(state)), bool)


def _checked(given: Array) -> Array:
    probabilities = 1.0 * given  # a new vector of floats
    if not (probabilities.min() >= 0 and abs(probabilities.sum() - 1) <= SUM_TOLERANCE):
        raise InputError("A simulator's policy must give probabilities of at least 0 that sum to 1, in every state.")
    return probabilities


class StreamPolicy(Protocol):
    """One target policy, as its stream of transitions sees it."""

    no_state: int  # the number of a next state whose features are all 0

    def contains(self, state: int) -> bool:
        """Return whether this is one of the policy's states."""

    def pi(self, step: Step) -> float:
        """Return the probability that the policy gives to a step's action."""

    def reward(self, step: Step) -> float:
        """Return a step's reward, with whatever this policy adds for arriving in the next state."""

    def interest_in(self, state: int) -> float:
        """Return a state's interest."""

    def emphasis_in(self, state: int) -> float:
        """Return a state's exact emphasis, or NaN where that is not known."""


class TabulatedTargetPolicy:
    """A finite task's `StreamPolicy`."""

    def __init__(self, task: PredictionTask, policy: TargetPolicy, emphasis: Array) -> None:
        self.states = policy.states
        self.arrival_reward = policy.arrival_reward
        self.probabilities = np.ascontiguousarray(policy.policy, float)
        self.emphasis = emphasis
        self.no_state = len(policy.policy)
        interest = np.ones(self.no_state) if task.interest is None else task.interest
        self.interest = np.append(interest, 0.0)  # the last entry is for `no_state`

    def contains(self, state: int) -> bool:
        return self.states is None or self.states[state]

    def pi(self, step: Step) -> float:
        return self.probabilities[step.state, step.action]

    def reward(self, step: Step) -> float:
        if self.arrival_reward is None or step.next_state == END:
            return step.reward
        return step.reward + self.arrival_reward[step.next_state]

    def interest_in(self, state: int) -> float:
        return self.interest[state]

    def emphasis_in(self, state: int) -> float:
        return self.emphasis[state]


class SimulatedTargetPolicy:
    """A simulator's one `StreamPolicy`, which takes each step as it comes."""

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
        return np.nan
