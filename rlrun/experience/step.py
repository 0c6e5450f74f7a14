"""The record of one step."""

from functools import cache
from typing import Any

import numpy as np

Step = Any  # an entry of an array of `step_type`

_FIELDS = [
    ("state", np.int64),  # a finite task's state, or the slot that holds a simulator's observation
    ("action", np.int64),
    ("pi", float),  # the action's probability under the target policy
    ("mu", float),  # and under the behaviour
    ("reward", float),
    ("next_state", np.int64),
    ("ended", bool),  # by termination or by a time limit
    ("restart", np.int64),  # the state in which experience goes on: the next state, or the next episode's first
    ("gamma", float),  # the discount into the state
    ("gamma_next", float),
    ("next_action", np.int64),  # only if the target reads it
    ("window_end", np.int64),  # the time of the last step that its return can use
]


@cache
def step_type(dimensions: int = 0, masked_heads: int = 0) -> np.dtype[Any]:
    """A continuous action is kept as it was `proposed`, with its noise's `sd`, and as it was `taken` once clipped."""
    vectors = [(name, float, (dimensions,)) for name in ("proposed", "sd", "taken") if dimensions]
    masks = [("mask", bool, (masked_heads,))] if masked_heads else []
    return np.dtype((np.record, np.dtype([*_FIELDS, *vectors, *masks], align=True)))


def draw(probabilities: Any, rng: np.random.Generator) -> int:
    """An index. One of probability 0 is never drawn, whatever the rounding, and a sole one takes no random number."""
    if len(probabilities) == 1:
        return 0
    left, chosen = rng.random(), 0
    for index in range(len(probabilities)):
        left -= probabilities[index]
        if left < 0:
            return index
        if probabilities[index] > 0:
            chosen = index
    return chosen
