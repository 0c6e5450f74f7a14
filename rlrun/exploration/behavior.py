"""An exploration at work in one run: its memory, its schedules' time, and the call of its function."""

from typing import Any, Protocol

import numpy as np

from rlrun.choice import KeyValues
from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.experience.step import RandomSource, Step
from rlrun.exploration.contract import Exploration
from rlrun.exploration.probabilities import Action
from rlrun.exploration.schedules import Schedule
from rlrun.values import Array

SUM_TOLERANCE = 1e-9
_INPUTS_OF_THE_RUN = ("first", "rng", "memory")  # the others depend on the state


class Situation(Protocol):
    """The inputs that depend on the state, such as `q`, as attributes. Only those that are read are worked out."""

    @property
    def allowed(self) -> Array:
        """Which actions the state has."""


class Behavior:
    """The policy μ that chooses a run's actions. `states` and `actions` count those of the task."""

    values: Constant[KeyValues]

    def __init__(self, exploration: Exploration, states: int, actions: int, rng: RandomSource) -> None:
        self.name = exploration.name
        self.function = exploration.function
        self.is_users = exploration.is_users
        self.reads = exploration.reads
        self.keys = exploration.keys
        self.values = dict(exploration.values)
        self.rng = rng
        self.memory = exploration.new_memory(states, actions)
        self.memory_observes = hasattr(self.memory, "observe")
        self.gives_bonus = exploration.gives_bonus
        self.first = True  # whether the coming step is an episode's first
        # The time that the schedules have reached.
        self.steps = 0
        self.episodes = 0

    def value(self, key: str) -> Any:
        """Return the value that one of the exploration's keys has now."""
        value = self.values[key]
        if isinstance(value, Schedule):
            return value.at(self.steps, self.episodes)
        return value

    def probabilities(self, situation: Situation) -> Array:
        """Return the probability of each discrete action."""
        mu: Array = self._call(situation)
        if self.is_users:
            self._check_probabilities(mu, situation)
        return mu

    def action(self, situation: Situation) -> Action:
        """Return a continuous action."""
        action = self._call(situation)
        if not isinstance(action, Action):
            raise InputError(f"exploration={self.name} reads `mean`, so it must return an Action(value, sd).")
        if self.is_users and not np.isfinite(action.value).all():
            raise InputError(f"exploration={self.name} returned an action that is not finite.")
        return action

    def observe(self, step: Step) -> None:
        """Show the memory a step that has been taken."""
        self.first = False
        if self.memory_observes:
            self.memory.observe(step)

    def bonus(self, step: Step) -> float:
        """Return what the memory adds to the reward of a step that it has observed."""
        bonus = self.memory.bonus(step)
        if bonus is None or isinstance(bonus, np.ndarray) or not np.isfinite(bonus):
            raise InputError(f"The `bonus` of exploration={self.name} must return one finite number.")
        return float(bonus)

    def end_episode(self, counts: bool = True) -> None:
        """Note an episode's end. One that ends during the warm-up does not count for the schedules."""
        self.first = True
        if counts:
            self.episodes += 1

    def advance(self, step: Step) -> None:
        """Observe a step and count it, with its episode if that ends. This is all that a run with no warm-up needs."""
        self.observe(step)
        self.steps += 1
        if step.ended:
            self.end_episode()

    def _call(self, situation: Situation) -> Any:
        inputs = {name: self._input(name, situation) for name in self.reads}
        keys = {name: self.value(name) for name in self.keys}
        return self.function(**inputs, **keys)

    def _input(self, name: str, situation: Situation) -> object:
        if name in _INPUTS_OF_THE_RUN:
            return getattr(self, name)
        return getattr(situation, name)

    def _check_probabilities(self, mu: Array, situation: Situation) -> None:
        if not isinstance(mu, np.ndarray) or len(mu) != len(situation.allowed):
            raise InputError(f"exploration={self.name} must return a vector with a probability for each action.")
        if not (abs(mu.sum() - 1) < SUM_TOLERANCE and (mu >= 0).all()):
            raise InputError(f"exploration={self.name} returned probabilities that are negative or do not sum to 1.")
        if (mu * ~situation.allowed).any():
            raise InputError(f"exploration={self.name} gave a probability to an action that is not `allowed`.")
