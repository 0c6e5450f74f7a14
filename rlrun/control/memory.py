"""The recent steps: the target's open window, and behind it the steps that replay draws from."""

from typing import NamedTuple

import numpy as np

from rlrun.jit import inlined
from rlrun.targets.rules import fold
from rlrun.values import Array

STEP = np.dtype(
    [(name, np.int64) for name in ("row", "action", "next_row", "next_action", "window_end")]
    + [(name, float) for name in ("reward", "gamma", "gamma_next", "noise")]
)


class Memory(NamedTuple):
    """Rings whose length is a power of two. Step t is at `t & wrap`."""

    wrap: int
    steps: Array
    masks: Array  # which heads learn from a step; no columns if all do
    unclipped: Array  # a continuous action before it was clipped
    taken: Array  # and after


def ring_length(kept: int) -> int:
    return 1 << kept.bit_length()


def new_memory(kept: int, masked_heads: int, dimensions: int) -> Memory:
    length = ring_length(kept)
    actions = np.zeros((2, length, dimensions))
    return Memory(length - 1, np.zeros(length, STEP), np.zeros((length, masked_heads), bool), actions[0], actions[1])


@inlined
def window_return(memory: Memory, first: int, last: int) -> tuple[float, float]:
    """The discounted rewards of some steps, and the discount of the value after them."""
    rewards, discount = 0.0, 1.0
    for time in range(last, first - 1, -1):
        step = memory.steps[time & memory.wrap]
        rewards, discount = fold(step.reward, step.gamma_next, rewards, discount)
    return rewards, discount
