"""A simulator's observations, for a network. A discrete value is one-hot, and any other number is as it is."""

from collections.abc import Mapping

import numpy as np

from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.values import Array

_SPARSE_SHARE = 1 / 4  # with more of its features active, a state is faster as a dense row


def has_sparse_rows(active: int, size: int) -> bool:
    """Whether a network's row for a state has only its active entries, and then their columns."""
    return active <= _SPARSE_SHARE * size


class Observations:
    """A simulator's states are the numbers of the slots that hold them. A slot's key changes with its content.

    An observation has `width` numbers, which become `size` inputs. `discrete` has the values that some may take.
    """

    width: Constant[int]
    tilings = 1

    def __init__(self, width: int, slots: int, discrete: Mapping[int, range] = {}) -> None:
        self.width, self.size = width, 0
        self.is_discrete = np.zeros(width, bool)
        self.columns = np.zeros(width, np.int64)  # of each number's input, or of a discrete number's value 0
        for position in range(width):
            values = discrete.get(position, range(1))
            self.is_discrete[position] = position in discrete
            self.columns[position] = self.size - values.start
            self.size += len(values)
        self.has_discrete, self.is_sparse = bool(discrete), has_sparse_rows(width, self.size)
        self.rows = np.zeros((slots, 2 * width if self.is_sparse else self.size), np.float32)
        self.keys, self.stored = np.zeros(slots, np.int64), 0

    def store(self, slot: int, observation: Array) -> None:
        self.stored += 1
        self.keys[slot] = self.stored
        if self.has_discrete:
            self._store_one_hot(slot, observation)
        else:
            self.rows[slot] = observation

    def _store_one_hot(self, slot: int, observation: Array) -> None:
        self.rows[slot] = 0.0
        for position in range(self.width):
            column, entry = self.columns[position], observation[position]
            if self.is_discrete[position]:
                column, entry = column + int(entry), 1.0
            if self.is_sparse:
                self.rows[slot, position] = entry
                self.rows[slot, self.width + position] = column
            else:
                self.rows[slot, column] = entry

    def unit_weights(self, states: Array) -> Array:
        raise InputError("On observations, agent.initial_value and agent.initial_policy need a hidden layer.")
