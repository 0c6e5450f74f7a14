"""Schedules for ε, noise and temperature."""

import math
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import numpy as np

from rlrun.errors import InputError
from rlrun.values import Array, NonNegative, Whole, bounds

Shape = Literal["constant", "linear", "exponential", "piecewise"]


class Schedule(NamedTuple):
    """Knots joined by straight or exponential lines, and level before the first and after the last."""

    times: Array
    values: Array
    exponential: bool = False
    by_episode: bool = False

    def at(self, steps: int, episodes: int) -> float:
        """The value after so many training steps and finished training episodes."""
        times, values = self.times, self.values
        now = episodes if self.by_episode else steps
        if now >= times[-1]:
            return values[-1]
        knot = 0
        while times[knot] <= now:
            knot += 1
        if knot == 0:
            return values[0]
        before, after = values[knot - 1], values[knot]
        share = (now - times[knot - 1]) / (times[knot] - times[knot - 1])
        value = before * (after / before) ** share if self.exponential else before + (after - before) * share
        return min(max(value, min(before, after)), max(before, after))


def _prefix(name: str, scheduled: list[str]) -> str:
    """The first scheduled key has `decay_steps` and so on. The noise, and any others, put their name in front."""
    return "" if name == scheduled[0] and name != "noise" else f"{name}_"


def schedule_keys(annotations: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """The keys that come with some scheduled keys, each with its annotation and its default."""
    keys: dict[str, tuple[Any, Any]] = {}
    for name, annotation in annotations.items():
        prefix = _prefix(name, list(annotations))
        keys[f"final_{name}"] = (annotation | None, None)
        keys[f"{prefix}decay_steps"] = keys[f"{prefix}decay_episodes"] = (Whole | None, None)
        keys[f"{prefix}schedule"] = (Shape | None, None)
        keys[f"{prefix}knots"] = (list[list[NonNegative]] | None, None)
        keys["knot_unit"] = (Literal["step", "episode"], "step")
    return keys


def read_schedule(name: str, annotations: Mapping[str, Any], values: Mapping[str, Any]) -> Schedule | float:
    """A plain number if it does not change."""
    prefix, start, final = _prefix(name, list(annotations)), values[name], values[f"final_{name}"]
    steps, episodes, shape, knots = (
        values[prefix + key] for key in ("decay_steps", "decay_episodes", "schedule", "knots")
    )
    if shape == "piecewise" or (shape is None and knots):
        schedule = _piecewise(f"{prefix}knots", knots, values["knot_unit"] == "episode", bounds(annotations[name]).high)
        return schedule if np.ptp(schedule.values) else float(schedule.values[0])
    if knots:
        raise InputError(f"exploration.{prefix}knots needs exploration.{prefix}schedule=piecewise, not {shape}.")
    lengths = f"exploration.{prefix}decay_steps or exploration.{prefix}decay_episodes"
    length = episodes if steps is None else steps
    if steps is not None and episodes is not None:
        raise InputError(f"Give {lengths}, not both.")
    if shape == "constant" or (shape, final, length) == (None, None, None):
        return float(start)
    if final is None or length is None:
        raise InputError(f"A schedule for {name} needs exploration.final_{name}, and {lengths}.")
    if shape == "exponential" and 0 in (start, final):
        raise InputError(f"An exponential schedule cannot start or end at {name} 0. Use a small value, or linear.")
    if start == final:
        return float(start)
    times, ends = np.array([0.0, length]), np.array([start, final], float)
    return Schedule(times, ends, exponential=shape == "exponential", by_episode=steps is None)


def _piecewise(key: str, knots: list[list[float]] | None, by_episode: bool, highest: float = math.inf) -> Schedule:
    example = f"as in exploration.{key}=[[0,1],[100,0.5],[1000,0.1]]"
    if not knots or any(len(knot) != 2 for knot in knots):
        raise InputError(f"A piecewise schedule needs pairs of a time and a value, {example}.")
    times, values = np.array(knots, float).T.copy()
    if np.any(np.diff(times) < 0) or values.max() > highest:
        raise InputError(f"exploration.{key} needs rising times and values of at most {highest:g}, {example}.")
    return Schedule(times, values, by_episode=by_episode)
