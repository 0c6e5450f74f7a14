"""Schedules for ε, noise and temperature."""

from typing import Literal, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.jit import inlined
from rlrun.values import Array

Shape = Literal["constant", "linear", "exponential", "piecewise"]


class Schedule(NamedTuple):
    """Knots joined by straight or exponential lines, and level before the first and after the last."""

    times: Array
    values: Array
    exponential: bool = False
    by_episode: bool = False

    @property
    def is_constant(self) -> bool:
        return bool(np.all(self.values == self.values[0]))


def constant(value: float) -> Schedule:
    return Schedule(np.zeros(1), np.array([float(value)]))


@inlined
def level(schedule: Schedule, steps: int, episodes: int) -> float:
    """The value after so many training steps and finished training episodes."""
    times, values = schedule.times, schedule.values
    now = episodes if schedule.by_episode else steps
    if now >= times[-1]:
        return values[-1]
    knot = 0
    while times[knot] <= now:
        knot += 1
    if knot == 0:
        return values[0]
    before, after = values[knot - 1], values[knot]
    share = (now - times[knot - 1]) / (times[knot] - times[knot - 1])
    value = before * (after / before) ** share if schedule.exponential else before + (after - before) * share
    return min(max(value, min(before, after)), max(before, after))


def decay(
    name: str,
    start: float,
    final: float | None,
    steps: int | None,
    episodes: int | None,
    shape: Shape | None,
    prefix: str = "",
) -> Schedule:
    """From the keys `name`, `final_name`, `decay_steps` and `decay_episodes`, the last two after a prefix."""
    lengths = f"exploration.{prefix}decay_steps or exploration.{prefix}decay_episodes"
    length = episodes if steps is None else steps
    if steps is not None and episodes is not None:
        raise InputError(f"Give {lengths}, not both.")
    if shape == "constant" or (shape, final, length) == (None, None, None):
        return constant(start)
    if final is None or length is None:
        raise InputError(f"A schedule for {name} needs exploration.final_{name}, and {lengths}.")
    if shape == "exponential" and 0 in (start, final):
        raise InputError(f"An exponential schedule cannot start or end at {name} 0. Use a small value, or linear.")
    return Schedule(np.array([0.0, length]), np.array([start, final], float), shape == "exponential", steps is None)


def piecewise(knots: list[list[float]] | None, by_episode: bool, highest: float) -> Schedule:
    example = "as in exploration.knots=[[0,1],[100,0.5],[1000,0.1]]"
    if not knots or any(len(knot) != 2 for knot in knots):
        raise InputError(f"A piecewise schedule needs pairs of a time and a value, {example}.")
    times, values = np.array(knots, float).T.copy()
    if np.any(np.diff(times) < 0) or values.max() > highest:
        raise InputError(f"exploration.knots needs rising times and values of at most {highest:g}, {example}.")
    return Schedule(times, values, False, by_episode)
