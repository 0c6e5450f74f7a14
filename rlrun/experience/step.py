"""The record of one step, and drawing its action."""

import inspect
from functools import cache
from typing import Any, Protocol

import numpy as np

from rlrun.values import Array


class Step(Protocol):
    """One step of experience. It is an entry of a NumPy array of `step_type`, so compiled code can fill it in."""

    state: int  # a finite task's state, or the slot that holds a simulator's observation
    action: int
    pi: float  # the action's probability under the target policy
    mu: float  # and under the behaviour
    reward: float
    ended: bool  # by termination or by a time limit
    restart: int  # the state in which experience goes on: the next state, or the next episode's first
    gamma: float  # the discount into the state
    gamma_next: float
    next_state: int  # it lies far from `state`, so that reading both brings a replayed step into the cache
    next_action: int  # only if the target reads it
    window_end: int  # the time of the last step that its return can use

    # Only a step with a continuous action has these three.
    proposed: Array  # the action as the exploration gave it
    sd: Array  # of its noise
    taken: Array  # the action once it is clipped to the task's limits

    mask: Array  # only with exploration.mask_probability: which heads learn from this step

    # Only on a simulator, for an exploration's memory that may read them.
    observation: Array
    next_observation: Array  # all 0 after a termination

    def __getitem__(self, name: str) -> Any: ...

    def __setitem__(self, name: str, value: float) -> None: ...


class RandomSource(Protocol):
    """A NumPy generator, or a faster stand-in that gives the same uniform numbers."""

    def random(self) -> float:
        """Return a uniform number from 0 up to 1."""


_NUMBER_TYPES = {int: np.int64, float: np.float64, bool: np.bool_}


@cache
def step_type(dimensions: int = 0, masked_heads: int = 0, observation_size: int = 0) -> np.dtype[np.void]:
    """Return the NumPy type of a `Step`. `dimensions` counts those of a continuous action."""
    fields: list[tuple[str, type, tuple[int, ...]]] = []  # each with its name, its type and its shape
    for name, kind in inspect.get_annotations(Step).items():
        if kind in _NUMBER_TYPES:
            fields.append((name, _NUMBER_TYPES[kind], ()))
    if dimensions:
        for name in ("proposed", "sd", "taken"):
            fields.append((name, float, (dimensions,)))
    if masked_heads:
        fields.append(("mask", bool, (masked_heads,)))
    if observation_size:
        for name in ("observation", "next_observation"):
            fields.append((name, float, (observation_size,)))
    return np.dtype((np.record, np.dtype(fields, align=True)))


def draw(probabilities: Array, rng: RandomSource) -> int:
    """Return an index, drawn with these probabilities.

    An index of probability 0 is never drawn, whatever the rounding. A sole index takes no random number.
    """
    if len(probabilities) == 1:
        return 0
    left = rng.random()
    last_possible = 0
    for index in range(len(probabilities)):
        left -= probabilities[index]
        if left < 0:
            return index
        if probabilities[index] > 0:
            last_possible = index
    return last_possible
