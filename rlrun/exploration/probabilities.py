"""Policies made from values, and a continuous action."""

from typing import NamedTuple

import numpy as np

from rlrun.values import Array

# The value of an action that a state lacks. It is finite, so that a probability of 0 times it is 0.
ABSENT = -1e300


class Action(NamedTuple):
    """What an exploration of continuous actions returns. An actor learns only where `sd` is above 0."""

    value: Array  # it is clipped to the task's limits afterwards
    sd: Array  # of the noise around the actor's mean, in each dimension


def greedy_policy(values: Array) -> Array:
    """Tied actions share the probability, which breaks ties at random."""
    best = values == values.max()
    return best / best.sum()


def softmax_policy(values: Array, temperature: float = 1.0) -> Array:
    if temperature == 0:
        return greedy_policy(values)
    weights = np.exp((values - values.max()) / temperature)
    return weights / weights.sum()
