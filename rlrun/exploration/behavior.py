"""An exploration at work in one run: its memory, its schedules' time, and the call of its function."""

from typing import Any

import numpy as np

from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.experience.step import Step
from rlrun.exploration.contract import Exploration
from rlrun.exploration.probabilities import Action
from rlrun.exploration.schedules import Schedule
from rlrun.values import Array

SUM_TOLERANCE = 1e-9


class Behavior:
    values: Constant[dict[str, Any]]

    def __init__(self, exploration: Exploration, states: int, actions: int, rng: np.random.Generator) -> None:
        self.name, self.function, self.rng = exploration.name, exploration.function, rng
        self.reads, self.values = exploration.reads, dict(exploration.values)
        self.keys = exploration.keys
        self.memory = exploration.new_memory(states, actions)
        self.observes, self.is_users = hasattr(self.memory, "observe"), exploration.is_users
        self.first = True  # whether the coming step is an episode's first
        self.steps = self.episodes = 0  # the schedules' time

    def value(self, key: str) -> Any:
        value = self.values[key]
        return value.at(self.steps, self.episodes) if isinstance(value, Schedule) else value

    def _call(self, situation: Any) -> Any:
        """`situation` has the inputs that depend on the state. Only those that are read are worked out."""
        inputs = {name: getattr(self if name in ("first", "rng", "memory") else situation, name) for name in self.reads}
        return self.function(**inputs, **{key: self.value(key) for key in self.keys})

    def probabilities(self, situation: Any) -> Array:
        mu: Array = self._call(situation)
        if self.is_users:
            if not isinstance(mu, np.ndarray) or len(mu) != len(situation.allowed):
                raise InputError(f"exploration={self.name} must return a vector with a probability for each action.")
            if not (abs(mu.sum() - 1) < SUM_TOLERANCE and (mu >= 0).all()):
                raise InputError(
                    f"exploration={self.name} returned probabilities that are negative or do not sum to 1."
                )
            if (mu * ~situation.allowed).any():
                raise InputError(f"exploration={self.name} gave a probability to an action that is not `allowed`.")
        return mu

    def action(self, situation: Any) -> Action:
        action = self._call(situation)
        if not isinstance(action, Action):
            raise InputError(f"exploration={self.name} reads `mean`, so it must return an Action(value, sd).")
        if self.is_users and not np.isfinite(action.value).all():
            raise InputError(f"exploration={self.name} returned an action that is not finite.")
        return action

    def observe(self, step: Step) -> None:
        self.first = False
        if self.observes:
            self.memory.observe(step)

    def end_episode(self, counts: bool = True) -> None:
        self.first = True
        self.episodes += counts
