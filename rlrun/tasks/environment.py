"""A model or a simulator as one stream of steps, in which each episode is followed by another."""

from typing import Any

import numpy as np

from rlrun.experience.step import Step, draw
from rlrun.tasks.model import Table
from rlrun.tasks.simulator import Dynamics
from rlrun.values import END, Array


class Environment:
    """It cuts an episode off after `max_steps`. If it terminates on that same step, termination wins."""

    def __init__(self, world: "SampledModel | EncodedSimulator", gamma: float, max_steps: int) -> None:
        self.world, self.gamma, self.max_steps = world, float(gamma), max_steps
        self._state, self.length = END, 0

    @property
    def state(self) -> int:
        if self._state == END:  # only at the very start, or after `abandon_episode`
            self._state = self.world.reset()
        return self._state

    def abandon_episode(self) -> None:
        self._state, self.length = END, 0

    def own_reward(self, step: Step) -> float:
        """What the step that was just taken adds to a return, in the task's own units."""
        return self.world.own_reward(step.reward)

    def step(self, step: Step) -> None:
        """Take a step's action in its state, and fill in what follows."""
        next_state, step.reward, truncated = self.world.step(step)
        step.gamma = self.gamma if self.length else 0.0
        step.next_state, step.gamma_next = next_state, 0.0 if next_state == END else self.gamma
        self.length += 1
        self._state = next_state
        step.ended = ended = next_state == END or truncated or self.length >= self.max_steps
        if ended:
            self._state, self.length = self.world.reset(), 0
        step.restart = self._state


class SampledModel:
    def __init__(self, table: Table, rng: np.random.Generator) -> None:
        self.table, self.rng = table, rng

    def reset(self) -> int:
        return int(self.table.start_states[draw(self.table.start_probability, self.rng)])

    def step(self, step: Step) -> tuple[int, float, bool]:
        table, pair = self.table, step.state * self.table.actions + step.action
        outcome = table.first[pair]
        if not table.is_deterministic:
            outcome += draw(table.probability[outcome : table.first[pair + 1]], self.rng)
        reward = table.reward[outcome]
        if table.is_noisy and table.reward_sd[outcome] > 0:
            reward += table.reward_sd[outcome] * self.rng.standard_normal()
        return table.next_state[outcome], reward, False

    def own_reward(self, reward: float) -> float:
        return reward


class EncodedSimulator:
    """Each observation's features go into the next of a ring of slots, whose number then stands for the state."""

    def __init__(self, dynamics: Dynamics, features: Any, slots: range, is_continuous: bool = False) -> None:
        self.dynamics, self.features, self.is_continuous = dynamics, features, is_continuous
        self.first, self.stop, self.slot = slots.start, slots.stop, slots.stop - 1

    def reset(self) -> int:
        self.dynamics.reset()
        return self._encode(self.dynamics.observation)

    def step(self, step: Step) -> tuple[int, float, bool]:
        reward, terminated, truncated = self.dynamics.step(step.taken if self.is_continuous else step.action)
        return END if terminated else self._encode(self.dynamics.observation), reward, truncated

    def own_reward(self, reward: float) -> float:
        return self.dynamics.own_reward(reward)

    def _encode(self, observation: Array) -> int:
        self.slot = self.slot + 1 if self.slot + 1 < self.stop else self.first
        self.features.store(self.slot, observation)
        return self.slot
