"""Policies made from values, and a continuous action."""

from typing import NamedTuple

import numpy as np

from rlrun.values import Array

# The value of an action that a state lacks. It is finite, so that a probability of 0 times it is 0.
ABSENT = -1e300


class Action(NamedTuple):
    """What an exploration of continuous actions returns, as in `Action(rng.normal(mean, scale), sd=scale)`.

    Attributes:
        value: The action, with a number for each dimension. rlrun clips it to the task's limits afterwards.
        sd: The standard deviation of the noise around the actor's mean, in each dimension. The actor learns only in
            dimensions where it is above 0.
    """

    value: Array
    sd: Array


def split_among(probability: float, chosen: Array) -> Array:
    """Return a probability split among the chosen actions, in proportion to their entries in `chosen`."""
    total = chosen.sum()
    share = probability
    if total != 1:  # the usual case need not wait for a division
        share = probability / total
    return share * chosen


def greedy_policy(values: Array) -> Array:
    """Return a probability for each action, with all of it on the greatest of the values.

    Tied actions share it equally, which breaks ties at random.

    Args:
        values: A NumPy vector with a value for each action.

    Examples:
        >>> greedy_policy(np.array([1.0, 3.0, 3.0]))
        array([0. , 0.5, 0.5])
    """
    return split_among(1.0, values == values.max())


def softmax_policy(values: Array, temperature: float = 1.0) -> Array:
    """Return a probability for each action, in proportion to exp(value / temperature).

    Args:
        values: A NumPy vector with a value for each action.
        temperature: A high one makes all actions about equally likely, and 0 gives `greedy_policy`.

    Examples:
        >>> softmax_policy(np.log([1.0, 3.0]))
        array([0.25, 0.75])
    """
    if temperature == 0:
        return greedy_policy(values)
    weights = np.exp((values - values.max()) / temperature)
    return weights / weights.sum()
