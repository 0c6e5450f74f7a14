"""A simulator's observations as they are, for a network."""

import numpy as np

from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.values import Array


class Observations:
    """A simulator's states are the numbers of the slots that hold them. A slot's key changes with its content."""

    width: Constant[int]
    tilings = 1

    def __init__(self, size: int, slots: int) -> None:
        self.size = self.width = size
        self.rows, self.keys, self.stored = np.zeros((slots, size), np.float32), np.zeros(slots, np.int64), 0

    def store(self, slot: int, observation: Array) -> None:
        self.stored += 1
        self.rows[slot], self.keys[slot] = observation, self.stored

    def unit_weights(self, states: Array) -> Array:
        raise InputError("On observations, agent.initial_value and agent.initial_policy need a hidden layer.")
