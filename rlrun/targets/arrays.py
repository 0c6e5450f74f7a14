"""Each target on arrays, built from the same rules that the agent runs.

`rewards[t]` and `discounts[t]` belong to step t, and a discount of 0 marks termination. `q_next[t]` holds the action
values of the state that step t arrives in. `truncated[t]` marks a time limit: the window stops there and bootstraps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rlrun.targets.rules import Window, expected_action, fold, greedy_action, taken_action
from rlrun.values import Array


def one_step_q(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike) -> Array:
    """r + γ max Q(s', ·)."""
    return n_step_q(rewards, discounts, q_next, n=1)


def sarsa(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    next_actions: ArrayLike,
    *,
    n: int = 1,
    window: Window = "sliding",
    truncated: ArrayLike = False,
) -> Array:
    """n rewards, then Q(s', a') of the action really taken."""
    return _returns(rewards, discounts, _values(taken_action, q_next, taken=next_actions), n, window, truncated)


def expected_sarsa(rewards: ArrayLike, discounts: ArrayLike, q_next: ArrayLike, probabilities: ArrayLike) -> Array:
    """r + γ Σ μ(a'|s') Q(s', a')."""
    return _returns(rewards, discounts, _values(expected_action, q_next, probabilities), 1, "sliding", False)


def double_q(rewards: ArrayLike, discounts: ArrayLike, q_select: ArrayLike, q_value: ArrayLike) -> Array:
    """`q_select` picks the next action and `q_value` values it. Being pure, this gives a tie to the first action."""
    return _returns(rewards, discounts, _values(greedy_action, q_select, valued_by=q_value), 1, "sliding", False)


def n_step_q(
    rewards: ArrayLike,
    discounts: ArrayLike,
    q_next: ArrayLike,
    *,
    n: int | None = None,
    window: Window = "rollout",
    truncated: ArrayLike = False,
    next_actions: ArrayLike | None = None,
) -> Array:
    """G = r + γG', from max Q at the window's end. Given `next_actions`, a window stops before a non-greedy one."""
    best = _values(greedy_action, q_next)
    cut = False if next_actions is None else _values(taken_action, q_next, taken=next_actions) < best
    return _returns(rewards, discounts, best, n, window, np.logical_or(truncated, cut))


def advantage(
    rewards: ArrayLike,
    discounts: ArrayLike,
    v: ArrayLike,
    v_next: ArrayLike,
    *,
    n: int | None = None,
    window: Window = "rollout",
    truncated: ArrayLike = False,
) -> Array:
    """G − V(s), where G = r + γG' starts from V at the window's end."""
    return _returns(rewards, discounts, np.asarray(v_next, float), n, window, truncated) - np.asarray(v, float)


def _values(
    rule: Callable[..., None], q: Any, probabilities: Any = 0.0, taken: Any = 0, valued_by: Any = None
) -> Array:
    q = np.asarray(q, float)
    weights = np.zeros_like(q)
    for row in zip(q, np.broadcast_to(probabilities, q.shape), np.broadcast_to(taken, len(q)), weights, strict=True):
        rule(*row[:3], 0.0, row[3])
    return (weights * np.where(weights > 0, q if valued_by is None else valued_by, 0)).sum(axis=1)


def _returns(rewards: Any, discounts: Any, values: Array, n: int | None, window: Window, stops: Any) -> Array:
    steps = len(rewards)
    n = steps if n is None else n
    if n < 1 or window not in ("rollout", "sliding") or len(values) != steps:
        raise ValueError("n must be at least 1, the window rollout or sliding, and the arrays of one length.")
    discounts = np.broadcast_to(discounts, steps)
    ends = np.logical_or(stops, discounts == 0) | (np.arange(steps) == steps - 1)
    returns, first = np.zeros(steps), 0
    for last in range(steps):
        if ends[last] or last - first + 1 == n:
            total, discount = 0.0, 1.0
            for step in range(last, first - 1, -1):
                total, discount = fold(rewards[step], discounts[step], total, discount)
                returns[step] = total + (discount * values[last] if discount else 0.0)
            first = first + 1 if window == "sliding" and not ends[last] else last + 1
    return returns
