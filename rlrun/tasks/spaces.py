"""A task's observations and actions as a user meets them, when they step a trained agent themselves."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rlrun.errors import InputError
from rlrun.tasks.simulator import Action
from rlrun.values import Array, shown


class Spaces(Protocol):
    """Translates between a user and an agent. It can be pickled, and needs none of the task's code."""

    def read(self, observation: object) -> int | Array:
        """Return a finite task's state, counted from 0, or a simulator's observation as a flat vector."""

    def for_environment(self, action: Action) -> Action:
        """Return an agent's action in the form that the environment takes."""


@dataclass(frozen=True)
class NumberedStates:
    """The `Spaces` of a finite task. Gymnasium's Discrete spaces need not count from 0."""

    states: int
    first_state: int = 0
    first_action: int = 0

    def read(self, observation: object) -> int:
        numbers = _finite_numbers(observation, size=1)
        last_state = self.first_state + self.states - 1
        if numbers is None or numbers[0] % 1 != 0 or not self.first_state <= numbers[0] <= last_state:
            raise InputError(
                f"An observation of this task is a state's number, from {self.first_state} to {last_state}, "
                f"and {shown(observation)} is not."
            )
        return int(numbers[0]) - self.first_state

    def for_environment(self, action: Action) -> Action:
        return action + self.first_action


@dataclass(frozen=True)
class PlainVectors:
    """The `Spaces` of a compiled simulator, whose observations have `size` numbers."""

    size: int

    def read(self, observation: object) -> Array:
        numbers = _finite_numbers(observation, self.size)
        if numbers is None:
            raise InputError(
                f"An observation of this task is a finite vector of length {self.size}, "
                f"and {shown(observation)} is not."
            )
        return numbers

    def for_environment(self, action: Action) -> Action:
        if isinstance(action, np.ndarray):
            return action.astype(np.float32)  # as in the Gymnasium environments that compiled tasks stand in for
        return action


def read_action_mask(mask: object, actions: int, subject: str) -> Array:
    """Return which actions a mask allows. `subject` is what messages call it."""
    numbers = _finite_numbers(mask, actions)
    if numbers is None or not set(numbers.tolist()) <= {0, 1}:
        raise InputError(f"{subject} must have a 0 or a 1 for each of the {actions} actions, but is {shown(mask)}.")
    if not numbers.any():
        raise InputError(f"{subject} allows no action. Only a state that terminates the episode may have none.")
    return numbers > 0


def _finite_numbers(observation: object, size: int) -> Array | None:
    """An observation as a vector, or None unless it is one of so many finite numbers."""
    try:
        array = np.asarray(observation)
    except ValueError:  # its parts have different shapes
        return None
    vector = np.atleast_1d(array.squeeze())
    is_numeric = vector.dtype.kind in "biuf"
    if not is_numeric or vector.shape != (size,) or not np.isfinite(vector).all():
        return None
    return vector.astype(float)
