"""Samples for a target: windows of steps, with their values."""

from collections.abc import Iterator

import numpy as np

from rlrun.compiler import Constant
from rlrun.experience.step import step_type
from rlrun.experience.window import Window
from rlrun.exploration.probabilities import softmax_policy
from rlrun.targets.contract import Target
from rlrun.targets.inputs import Steps
from rlrun.targets.returns import Greedy, Return
from rlrun.training.crosscheck.compare import SAMPLES, Arguments, compare_compiled
from rlrun.values import END, Array

LONGEST_WINDOW = 10
# The kinds of row. Those of the next state come last.
KINDS = 6
Q, Q_FROZEN, Q_NEXT, Q_NEXT_ONLINE, Q_OTHER, PI_NEXT = range(KINDS)


class _MadeUpValues:
    """Every kind of value that a target can read. `rows` is steps × kinds × actions."""

    actions: Constant[int]

    def __init__(self, rows: Array) -> None:
        self.rows = rows
        self.actions = rows.shape[2]

    def q(self, time: int) -> Array:
        return self.rows[time, Q].copy()

    def q_frozen(self, time: int) -> Array:
        return self.rows[time, Q_FROZEN].copy()

    def q_next(self, time: int) -> Array:
        return self.rows[time, Q_NEXT].copy()

    def q_next_online(self, time: int) -> Array:
        return self.rows[time, Q_NEXT_ONLINE].copy()

    def q_other(self, time: int) -> Array:
        return self.rows[time, Q_OTHER].copy()

    def pi_next(self, time: int) -> Array:
        return self.rows[time, PI_NEXT].copy()

    def v_next(self, time: int) -> float:
        return self.rows[time, Q_NEXT, 0]


def check_target(target: Target, actions: int) -> None:
    """Refuse a user's target that does something else when it is compiled."""
    if target.is_users:
        compare_compiled(target.function, _call, _samples(target, actions))


def _call(numbers: Array, rows: Array, target: Target, window: Window, values: _MadeUpValues) -> None:
    """Call the target, and write all of its result into `numbers` and `rows`."""
    result = target(Steps(window, 0, values))
    numbers[0] = result.reward
    numbers[1] = result.discount
    numbers[2] = result.steps
    if isinstance(result, Return):
        numbers[3] = result.rho
        return
    if isinstance(result.action, Greedy):
        rows[0] = result.action.values
    else:
        rows[0] = result.action
    if result.values is not None:
        rows[1] = result.values


def _samples(target: Target, actions: int) -> Iterator[Arguments]:
    rng = np.random.default_rng(0)
    for _ in range(SAMPLES):
        n = min(target.n, LONGEST_WINDOW)
        terminates = rng.random() < 0.3
        length = int(rng.integers(1, n + 1)) if terminates else n
        rows = _rows(length, actions, rng)
        window = _window(n, length, actions, rng)
        if terminates:
            last = window[length - 1]
            last.ended = True
            last.next_state = END
            last.gamma_next = 0.0
            rows[-1, Q_NEXT:] = 0
        yield np.zeros(4), np.zeros((2, actions)), target, window, _MadeUpValues(rows)


def _rows(length: int, actions: int, rng: np.random.Generator) -> Array:
    rows = rng.normal(0, 2, (length, KINDS, actions))
    if rng.random() < 0.3:
        rows = rows.round()  # with ties
    for row in rows:
        row[PI_NEXT] = softmax_policy(row[Q_NEXT], temperature=rng.choice([0, 1]))
    return rows


def _window(n: int, length: int, actions: int, rng: np.random.Generator) -> Window:
    window = Window(n, sliding=True, step_type=step_type())
    steps = window.steps[:length]
    steps["action"], steps["next_action"] = rng.integers(0, actions, (2, length))
    steps["pi"] = rng.random(length)
    steps["pi"][rng.random(length) >= 0.8] = 0.0  # the target policy never takes some actions
    steps["mu"] = rng.uniform(0.1, 1, length)
    steps["reward"] = rng.normal(0, 1, length)
    steps["gamma_next"] = 0.9
    steps["window_end"] = length - 1
    return window
