"""Each target on arrays. These feed the agent's own window and target functions.

`rewards[t]` and `discounts[t]` belong to step t, and a discount of 0 marks termination. `q_next[t]` holds the action
values of the state that step t arrives in. `truncated[t]` marks a time limit: the window stops there and bootstraps.
All arrays count by position, whatever their index.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from rlrun.compiler import compiled
from rlrun.errors import InputError
from rlrun.experience.step import step_type
from rlrun.experience.transition import plus_value
from rlrun.experience.window import Window
from rlrun.exploration.probabilities import ABSENT
from rlrun.targets import action_values, mixed_returns, state_values
from rlrun.targets.contract import Target
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import Return
from rlrun.values import Array, Count, Probability, checked

WindowKind = Literal["rollout", "sliding"]
MAX_PLAIN_STEPS = 100  # up to here, compiling would take longer than Python does


def one_step_q(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike) -> Array:
    """r + γ max Q(s', ·)."""
    return _Trajectory(rewards, discounts, q_next).returns(action_values.one_step_q, n=1)


def sarsa(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    *,
    n: int = 1,
    window: WindowKind = "sliding",
    truncated: ArrayLike = False,
) -> Array:
    """n rewards, then Q(s', a') of the action really taken."""
    trajectory = _Trajectory(rewards, discounts, q_next, truncated, next_actions)
    return trajectory.returns(action_values.sarsa, n, window)


def expected_sarsa(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, probabilities: ArrayLike) -> Array:
    """r + γ Σ μ(a'|s') Q(s', a')."""
    trajectory = _Trajectory(rewards, discounts, q_next)
    trajectory.policy = trajectory.probabilities("probabilities", probabilities)
    return trajectory.returns(action_values.expected_sarsa, n=1)


def double_q(rewards: ArrayLike, discounts: ArrayLike, q_select: ArrayLike, q_value: ArrayLike) -> Array:
    """`q_select` picks the next action and `q_value` values it. Being pure, this gives a tie to the first action."""
    trajectory = _Trajectory(rewards, discounts, q_select, name="q_select")
    trajectory.other = trajectory.checked_values("q_value", q_value, trajectory.values.shape)
    return trajectory.returns(action_values.double_q, n=1)


def double_dqn(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, q_next_online: ArrayLike) -> Array:
    """`q_next_online` picks the next action and the target network's `q_next` values it. The first wins a tie."""
    trajectory = _Trajectory(rewards, discounts, q_next)
    trajectory.other = trajectory.checked_values("q_next_online", q_next_online, trajectory.values.shape)
    return trajectory.returns(action_values.double_dqn, n=1)


def n_step_q(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    *,
    n: int | None = None,
    window: WindowKind = "rollout",
    truncated: ArrayLike = False,
    next_actions: ArrayLike | None = None,
) -> Array:
    """G = r + γG', from max Q at the window's end. Given `next_actions`, a window stops before a non-greedy one."""
    trajectory = _Trajectory(rewards, discounts, q_next, truncated, next_actions)
    if next_actions is not None:
        trajectory.steps["ended"] |= trajectory.of_next_actions(trajectory.values) < trajectory.values.max(axis=1)
    return trajectory.returns(action_values.n_step_q, n, window)


def lambda_return(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, lmbda: float) -> Array:
    """Peng's: G = r + γ((1 − λ) max Q(s', ·) + λG')."""
    return _Trajectory(rewards, discounts, q_next).returns(mixed_returns.lambda_return, lmbda=lmbda)


def tree_backup(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    probabilities: ArrayLike,
    lmbda: float,
) -> Array:
    """G = r + γ(Σ π(a|s') Q(s', a) + λπ(a'|s')(G' − Q(s', a')))."""
    trajectory = _Trajectory(rewards, discounts, q_next, next_actions=next_actions)
    trajectory.policy = trajectory.probabilities("probabilities", probabilities)
    return trajectory.returns(mixed_returns.tree_backup, lmbda=lmbda)


def retrace(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    probabilities: ArrayLike,
    behavior_probabilities: ArrayLike,
    lmbda: float,
) -> Array:
    """`tree_backup`, with λ min(1, π/μ) in place of λπ."""
    trajectory = _Trajectory(rewards, discounts, q_next, next_actions=next_actions)
    trajectory.policy = trajectory.probabilities("probabilities", probabilities)
    mu = trajectory.of_next_actions(trajectory.probabilities("behavior_probabilities", behavior_probabilities))
    if (mu[~trajectory.steps["ended"]] == 0).any():
        raise InputError("behavior_probabilities is 0 for one of next_actions, so it cannot have been taken.")
    trajectory.steps["mu"][1:] = mu[:-1]
    return trajectory.returns(mixed_returns.retrace, lmbda=lmbda)


def advantage(
    rewards: ArrayLike,
    discounts: ArrayLike,
    v: ArrayLike,
    v_next: ArrayLike,
    *,
    n: int | None = None,
    window: WindowKind = "rollout",
    truncated: ArrayLike = False,
) -> Array:
    """G − V(s), where G = r + γG' starts from V at the window's end."""
    steps = _numbers("rewards", rewards).shape[:1]
    trajectory = _Trajectory(rewards, discounts, _numbers("v_next", v_next, steps)[:, None], truncated, name="v_next")
    return trajectory.returns(state_values.advantage, n, window) - _numbers("v", v, steps, ())


class _Trajectory:
    """The checked arrays, as steps, and as the estimates that a target reads."""

    def __init__(
        self,
        rewards: Any,
        discounts: Any,
        q_next: Any,
        truncated: Any = False,
        next_actions: Any = None,
        name: str = "q_next",
    ) -> None:
        paid = _numbers("rewards", rewards)
        if paid.ndim != 1 or not np.isfinite(paid).all():
            raise InputError("rewards must be a vector of finite numbers, one for each step.")
        self.steps = np.zeros(len(paid), step_type())
        self.steps["reward"], self.steps["mu"] = paid, 1
        self.steps["gamma_next"] = _within("discounts", _numbers("discounts", discounts, paid.shape, ()), 1)
        self.steps["ended"] = _whole("truncated", _numbers("truncated", truncated, paid.shape, ()), 1)
        self.steps["ended"] |= self.steps["gamma_next"] == 0
        self.steps["ended"][-1:] = True
        values = _numbers(name, q_next)
        actions = values.shape[-1] if values.ndim == 2 else "actions"
        self.values = self.other = self.policy = self.checked_values(name, values, (len(paid), actions))
        if next_actions is not None:
            taken = np.where(self.steps["gamma_next"] > 0, _numbers("next_actions", next_actions, paid.shape, ()), 0)
            self.steps["next_action"] = _whole("next_actions", taken, self.values.shape[1] - 1)
            self.steps["action"][1:] = self.steps["next_action"][:-1]

    def checked_values(self, name: str, given: Any, shape: tuple[Any, ...]) -> Array:
        """−inf marks an action that a state lacks. Nothing follows a termination, so any placeholder will do there."""
        values = _numbers(name, given, shape)
        values[self.steps["gamma_next"] == 0] = 0
        if not np.isfinite(values.max(axis=1, initial=-np.inf)).all():
            raise InputError(f"{name} must be finite, but for −inf where a state lacks an action.")
        return np.maximum(values, ABSENT)

    def probabilities(self, name: str, given: Any) -> Array:
        rows = np.broadcast_to(_numbers(name, given, self.values.shape, self.values.shape[1:]), self.values.shape)
        if np.abs(_within(name, rows[self.steps["gamma_next"] > 0], 1).sum(axis=1) - 1).max(initial=0) > 1e-6:
            raise InputError(f"Each row of {name} must sum to 1.")
        return np.nan_to_num(rows)

    def of_next_actions(self, rows: Array) -> Array:
        return rows[np.arange(len(rows)), self.steps["next_action"]]

    def q(self, time: int) -> Array:
        return self.values[time - 1]

    def q_next(self, time: int) -> Array:
        return self.values[time]

    def q_other(self, time: int) -> Array:
        return self.other[time]

    def q_next_online(self, time: int) -> Array:
        return self.other[time]

    def pi_next(self, time: int) -> Array:
        return self.policy[time]

    def returns(
        self, function: Callable[..., Any], n: int | None = None, window: str = "rollout", **keys: Any
    ) -> Array:
        count = len(self.steps)
        n = count if n is None else min(count, checked("n", n, Count))
        kind = checked("window", window, WindowKind)
        target = Target("", function, {name: checked(name, value, Probability) for name, value in keys.items()})
        steps, out = Window(n, kind == "sliding", step_type(), remembered=count), np.zeros(count)
        steps.steps[:count] = self.steps
        compiled(_fill, use_numpy=count <= MAX_PLAIN_STEPS)(target, steps, self, out)
        return out


def _fill(target: Target, window: Window, estimates: _Trajectory, out: Array) -> None:
    for _ in range(len(out)):
        for time in window.add():
            result = target(Steps(window, time, estimates))
            out[time], values = result.reward, estimates.q_next(time + result.steps - 1)
            if isinstance(result, Return):
                out[time] += result.discount * values[0]
            elif result.discount > 0:
                vector = result.bootstrap(state=0, scale=1.0, uniform=0.0)
                out[time] = plus_value(
                    out[time], result.discount, vector, values if result.values is None else result.values
                )


def _numbers(name: str, given: Any, *shapes: tuple[Any, ...]) -> Array:
    try:
        array = np.array(given, float, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers ({error}).") from error
    if shapes and array.shape not in shapes:
        raise InputError(f"{name} has shape {array.shape}, not {shapes[0]}. The arrays must be of one length.")
    return array


def _within(name: str, array: Array, highest: float) -> Array:
    if not ((array >= 0) & (array <= highest)).all():
        raise InputError(f"{name} must lie from 0 to {highest}.")
    return array


def _whole(name: str, array: Array, highest: int) -> Array:
    if (_within(name, array, highest) % 1).any():
        raise InputError(f"{name} must hold whole numbers.")
    return array.astype(int)
