"""Schedules: how a key such as ε, the noise or the temperature changes during a run."""

from typing import Literal, NamedTuple

import numpy as np

from rlrun.choice import Keys, KeyValues
from rlrun.errors import InputError
from rlrun.values import Array, Key, NonNegative, Whole, bounds

Shape = Literal["constant", "linear", "exponential", "piecewise"]


class Schedule(NamedTuple):
    """A value that follows straight or exponential lines between *knots*, each a time with a value.

    It is level before the first knot and after the last.
    """

    times: Array
    values: Array
    exponential: bool = False
    by_episode: bool = False  # whether the times count episodes, and not steps

    def at(self, steps: int, episodes: int) -> float:
        """Return the value after so many training steps and finished training episodes."""
        now = episodes if self.by_episode else steps
        if now >= self.times[-1]:
            return self.values[-1]
        next_knot = 0
        while self.times[next_knot] <= now:
            next_knot += 1
        if next_knot == 0:
            return self.values[0]
        return self._between(next_knot - 1, next_knot, now)

    def _between(self, knot: int, next_knot: int, now: int) -> float:
        before = self.values[knot]
        after = self.values[next_knot]
        share = (now - self.times[knot]) / (self.times[next_knot] - self.times[knot])
        value = before * (after / before) ** share if self.exponential else before + (after - before) * share
        # Rounding must not take it past either knot's value.
        lowest = min(before, after)
        highest = max(before, after)
        return min(max(value, lowest), highest)


def schedule_keys(scheduled: Keys) -> Keys:
    """Return the keys that describe the schedules of some keys, such as `final_epsilon` and `decay_steps`."""
    keys = {}
    for name, key in scheduled.items():
        prefix = _prefix(name, scheduled)
        keys[f"final_{name}"] = Key(key.annotation | None, None)
        keys[f"{prefix}decay_steps"] = Key(Whole | None, None)
        keys[f"{prefix}decay_episodes"] = Key(Whole | None, None)
        keys[f"{prefix}schedule"] = Key(Shape | None, None)
        keys[f"{prefix}knots"] = Key(list[list[NonNegative]] | None, None)
        keys["knot_unit"] = Key(Literal["step", "episode"], "step")
    return keys


def read_schedule(name: str, scheduled: Keys, values: KeyValues) -> Schedule | float:
    """Return the schedule of one of the scheduled keys, or a plain number if it does not change."""
    prefix = _prefix(name, scheduled)
    shape = values[f"{prefix}schedule"]
    knots = values[f"{prefix}knots"]
    if shape == "piecewise" or (shape is None and knots):
        highest = bounds(scheduled[name].annotation).high
        return _piecewise(f"{prefix}knots", knots, values["knot_unit"] == "episode", highest)
    if knots:
        raise InputError(f"exploration.{prefix}knots needs exploration.{prefix}schedule=piecewise, not {shape}.")
    return _decay(name, prefix, values)


def _prefix(name: str, scheduled: Keys) -> str:
    """The first scheduled key has `decay_steps` and so on. The noise, and any others, put their name in front."""
    if name == next(iter(scheduled)) and name != "noise":
        return ""
    return f"{name}_"


def _decay(name: str, prefix: str, values: KeyValues) -> Schedule | float:
    """One line, from the key's own value to its final one."""
    start = values[name]
    final = values[f"final_{name}"]
    shape = values[f"{prefix}schedule"]
    steps = values[f"{prefix}decay_steps"]
    episodes = values[f"{prefix}decay_episodes"]

    length_keys = f"exploration.{prefix}decay_steps or exploration.{prefix}decay_episodes"
    if steps is not None and episodes is not None:
        raise InputError(f"Give {length_keys}, not both.")
    length = episodes if steps is None else steps
    is_unset = shape is None and final is None and length is None
    if shape == "constant" or is_unset:
        return float(start)
    if final is None or length is None:
        raise InputError(f"A schedule for {name} needs exploration.final_{name}, and {length_keys}.")
    if shape == "exponential" and 0 in (start, final):
        raise InputError(f"An exponential schedule cannot start or end at {name} 0. Use a small value, or linear.")
    if start == final:
        return float(start)
    return Schedule(
        times=np.array([0.0, length]),
        values=np.array([start, final], float),
        exponential=shape == "exponential",
        by_episode=steps is None,
    )


def _piecewise(key: str, knots: list[list[float]] | None, by_episode: bool, highest: float) -> Schedule | float:
    example = f"as in exploration.{key}=[[0,1],[100,0.5],[1000,0.1]]"
    if not knots or any(len(knot) != 2 for knot in knots):
        raise InputError(f"A piecewise schedule needs pairs of a time and a value, {example}.")
    times = np.array([time for time, _ in knots], float)
    values = np.array([value for _, value in knots], float)
    if np.any(np.diff(times) < 0) or values.max() > highest:
        raise InputError(f"exploration.{key} needs rising times and values of at most {highest:g}, {example}.")
    if values.min() == values.max():
        return float(values[0])
    return Schedule(times, values, by_episode=by_episode)
