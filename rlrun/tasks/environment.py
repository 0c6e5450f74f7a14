"""A model or a simulator as one stream of steps, in which each episode is followed by another.

All of this is compiled into the training loops. A state is always a whole number here.
"""

from typing import Protocol

import numpy as np

from rlrun.experience.step import Step, draw
from rlrun.tasks.model import Table
from rlrun.tasks.simulator import Dynamics
from rlrun.tasks.state_facts import StateFacts
from rlrun.values import END, Array

NO_LIMIT = 2**62  # on the steps of an episode


class StepSource(Protocol):
    """A world whose states are numbers: a `SampledModel` or an `EncodedSimulator`."""

    def reset(self) -> int:
        """Start an episode, and return its first state."""

    def step(self, step: Step) -> tuple[int, float, bool]:
        """Take a step's action. Return the next state or END, the reward, and whether the episode is truncated."""

    def own_reward(self, reward: float) -> float:
        """The last step's reward in the task's own units. The agent learns from `reward`, which may be scaled."""


class ObservationStore(Protocol):
    """Features that keep some recent observations, each in a numbered slot."""

    def store(self, slot: int, observation: Array) -> None:
        """Put an observation's features into a slot, in place of what it held."""


class Environment:
    """The stream of steps. It cuts an episode off after `max_steps`, unless it terminates on that very step."""

    def __init__(self, world: StepSource, gamma: float, max_steps: int) -> None:
        self.world = world
        self.gamma = float(gamma)
        self.max_steps = max_steps
        self._state = END
        self.length = 0  # of the episode so far

    @property
    def state(self) -> int:
        """The state in which the next action is taken."""
        if self._state == END:  # only at the very start, or after `abandon_episode`
            self._state = self.world.reset()
        return self._state

    def abandon_episode(self) -> None:
        """Let the next step be the first of a new episode."""
        self._state = END
        self.length = 0

    def own_reward(self, step: Step) -> float:
        """What the step that was just taken adds to a return, in the task's own units."""
        return self.world.own_reward(step.reward)

    def step(self, step: Step) -> None:
        """Take a step's action in its state, and fill in what follows."""
        next_state, reward, truncated = self.world.step(step)
        terminated = next_state == END
        step.reward = reward
        step.gamma = self.gamma if self.length > 0 else 0.0
        step.next_state = next_state
        step.gamma_next = 0.0 if terminated else self.gamma

        self.length += 1
        self._state = next_state
        ended = terminated or truncated or self.length >= self.max_steps
        step.ended = ended
        if ended:
            self._state = self.world.reset()
            self.length = 0
        step.restart = self._state


class SampledModel:
    """A `StepSource` that draws its outcomes from a finite model."""

    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self.table = table
        self.rng = rng

    def reset(self) -> int:
        start = 0 if self.table.has_one_start else draw(self.table.start_probability, self.rng)
        return int(self.table.start_states[start])

    def step(self, step: Step) -> tuple[int, float, bool]:
        table = self.table
        pair = step.state * table.actions + step.action
        outcome = table.first[pair]
        if not table.is_deterministic:
            probabilities = table.probability[outcome : table.first[pair + 1]]
            outcome += draw(probabilities, self.rng)
        reward = table.reward[outcome]
        if table.is_noisy and table.reward_sd[outcome] > 0:
            reward += table.reward_sd[outcome] * self.rng.standard_normal()
        return table.next_state[outcome], reward, False

    def own_reward(self, reward: float) -> float:
        return reward


class EncodedSimulator:
    """A `StepSource` that steps a simulator.

    Each observation's features go into the next of a ring of slots, whose number then stands for the state. Its
    `facts` go into the same slot.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        features: ObservationStore,
        facts: StateFacts,
        slots: range,
        is_continuous: bool = False,
    ) -> None:
        self.dynamics = dynamics
        self.features = features
        self.is_continuous = is_continuous
        self.facts = facts
        self.first = slots.start
        self.stop = slots.stop
        self.slot = slots.stop - 1  # the one that was filled last

    def reset(self) -> int:
        self.dynamics.reset()
        return self._encode(self.dynamics.observation)

    def step(self, step: Step) -> tuple[int, float, bool]:
        action = step.taken if self.is_continuous else step.action
        if self.facts.steps_have_observations:
            step.observation = self.dynamics.observation
        reward, terminated, truncated = self.dynamics.step(action)
        if self.facts.steps_have_observations:
            step.next_observation = np.where(terminated, 0.0, self.dynamics.observation)
        next_state = END if terminated else self._encode(self.dynamics.observation)
        return next_state, reward, truncated

    def own_reward(self, reward: float) -> float:
        return self.dynamics.own_reward(reward)

    def _encode(self, observation: Array) -> int:
        """Store an observation in the next slot, and return that slot."""
        following = self.slot + 1
        self.slot = following if following < self.stop else self.first
        self.features.store(self.slot, observation)
        self.facts.store(self.slot, self.dynamics)
        return self.slot
