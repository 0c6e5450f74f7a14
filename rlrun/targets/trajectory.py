"""A user's arrays as a trajectory: checked, made into steps, and fed through a window to a target."""

import numpy as np
from numpy.typing import ArrayLike

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import step_type
from rlrun.experience.transition import plus_value
from rlrun.experience.window import Window
from rlrun.exploration.probabilities import ABSENT
from rlrun.targets.contract import Target, TargetFunction, WindowKind
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import Return
from rlrun.values import Array, Count, Probability, checked

MAX_UNCOMPILED_STEPS = 100  # up to here, compiling would take longer than Python does

Shape = tuple[int | str, ...]  # a word stands for a length that is not known, and shows in the error


class ArrayTrajectory:
    """Steps, with the values that a target reads. `name` is what the user's function calls `q_next`."""

    def __init__(
        self,
        rewards: ArrayLike,
        discounts: ArrayLike,
        q_next: ArrayLike,
        truncated: ArrayLike = False,
        next_actions: ArrayLike | None = None,
        name: str = "q_next",
    ) -> None:
        self.steps = _checked_steps(rewards, discounts, truncated)
        given = checked_numbers(name, q_next)
        columns = given.shape[-1] if given.ndim == 2 else "actions"
        self.values = self.checked_values(name, given, (len(self.steps), columns))
        self.actions: int = self.values.shape[1]
        # The caller replaces these for a target that reads them.
        self.other_values = self.values
        self.policy = self.values
        if next_actions is not None:
            self._set_actions(next_actions)

    def _set_actions(self, next_actions: ArrayLike) -> None:
        given = checked_numbers("next_actions", next_actions, self.steps.shape, ())
        taken = np.where(self.steps["gamma_next"] > 0, given, 0)  # none follows a termination
        self.steps["next_action"] = _checked_whole("next_actions", taken, self.actions - 1)
        self.steps["action"][1:] = self.steps["next_action"][:-1]

    def checked_values(self, name: str, given: ArrayLike, shape: Shape) -> Array:
        """Return a row of action values for each step. In `given`, −inf marks an action that a state lacks."""
        values = checked_numbers(name, given, shape)
        values[self.steps["gamma_next"] == 0] = 0  # nothing follows a termination, so any placeholder will do there
        if not np.isfinite(values.max(axis=1, initial=-np.inf)).all():
            raise InputError(f"{name} must be finite, but for −inf where a state lacks an action.")
        return np.maximum(values, ABSENT)

    def checked_probabilities(self, name: str, given: ArrayLike) -> Array:
        """Return a row of probabilities for each step, given those rows or one for all."""
        shape = self.values.shape
        rows = np.broadcast_to(checked_numbers(name, given, shape, shape[1:]), shape)
        used = _checked_range(name, rows[self.steps["gamma_next"] > 0], 1)
        if (np.abs(used.sum(axis=1) - 1) > 1e-6).any():
            raise InputError(f"Each row of {name} must sum to 1.")
        return np.nan_to_num(rows)

    def of_next_actions(self, rows: Array) -> Array:
        """Return, from each step's row, the entry of the action that was taken next."""
        return rows[np.arange(len(rows)), self.steps["next_action"]]

    def returns(self, function: TargetFunction, n: int | None = None, window: str = "rollout", **keys: float) -> Array:
        """Return each step's whole return under a target, with the value that it bootstraps from added in."""
        count = len(self.steps)
        n = count if n is None else min(count, checked("n", n, Count))
        is_sliding = checked("window", window, WindowKind) == "sliding"
        values = {name: checked(name, value, Probability) for name, value in keys.items()}
        target = Target("", function, values)

        filled = Window(n, is_sliding, step_type(), remembered=count)
        filled.steps[:count] = self.steps
        returns = np.zeros(count)
        compiled(_fill_returns, use_numpy=count <= MAX_UNCOMPILED_STEPS)(target, filled, self, returns)
        return returns

    def q(self, time: int) -> Array:
        """Return the action values of a step's state, which the step before arrived in."""
        return self.values[time - 1]

    def q_next(self, time: int) -> Array:
        """Return the action values of a step's next state."""
        return self.values[time]

    def q_other(self, time: int) -> Array:
        """Return the second estimator's action values of a step's next state."""
        return self.other_values[time]

    def q_next_online(self, time: int) -> Array:
        """Return the online network's action values of a step's next state."""
        return self.other_values[time]

    def pi_next(self, time: int) -> Array:
        """Return the target policy's probabilities in a step's next state."""
        return self.policy[time]


def _fill_returns(target: Target, window: Window, trajectory: ArrayTrajectory, returns: Array) -> None:
    for _ in range(len(returns)):
        for time in window.add():
            returns[time] = _whole_return(target, Steps(window, time, trajectory), trajectory)


def _whole_return(target: Target, steps: Steps, trajectory: ArrayTrajectory) -> float:
    result = target(steps)
    values = trajectory.q_next(steps.time + result.steps - 1)
    if isinstance(result, Return):
        return result.reward + result.discount * values[0]
    if result.discount == 0:
        return result.reward
    if result.values is not None:
        values = result.values
    vector = result.bootstrap(state=0, scale=1.0, rng=None)
    return plus_value(result.reward, result.discount, vector, values)


def _checked_steps(rewards: ArrayLike, discounts: ArrayLike, truncated: ArrayLike) -> Array:
    rewards = checked_numbers("rewards", rewards)
    if rewards.ndim != 1 or not np.isfinite(rewards).all():
        raise InputError("rewards must be a vector of finite numbers, one for each step.")
    steps = np.zeros(len(rewards), step_type())
    steps["reward"] = rewards
    steps["mu"] = 1

    discounts = checked_numbers("discounts", discounts, steps.shape, ())
    steps["gamma_next"] = _checked_range("discounts", discounts, 1)

    truncated = checked_numbers("truncated", truncated, steps.shape, ())
    steps["ended"] = _checked_whole("truncated", truncated, 1)
    steps["ended"] |= steps["gamma_next"] == 0
    steps["ended"][-1:] = True
    return steps


def checked_numbers(name: str, given: ArrayLike, *shapes: Shape) -> Array:
    """Return a new array of floats, which must have one of the shapes if any are given."""
    try:
        array = np.array(given, float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers ({error}).") from error
    if shapes and array.shape not in shapes:
        raise InputError(f"{name} has shape {array.shape}, not {shapes[0]}. The arrays must be of one length.")
    return array


def _checked_range(name: str, array: Array, highest: float) -> Array:
    if not ((array >= 0) & (array <= highest)).all():
        raise InputError(f"{name} must lie from 0 to {highest}.")
    return array


def _checked_whole(name: str, array: Array, highest: int) -> Array:
    _checked_range(name, array, highest)
    if (array % 1).any():
        raise InputError(f"{name} must hold whole numbers.")
    return array.astype(int)
