"""A simulator's observations, for a network. A discrete value is one-hot, and any other number is as it is.

With network.normalize, those other numbers are standardised once, as they are stored.
"""

from collections.abc import Mapping

import numpy as np

from rlrun.compiler import Constant
from rlrun.errors import InputError
from rlrun.tasks.features.running import RunningStatistics
from rlrun.values import Array, read_only

_SPARSE_SHARE = 1 / 4  # with more of its features active, a state is faster as a dense row


def has_sparse_rows(active: int, size: int) -> bool:
    """Whether a network's row for a state has only its active entries, and then their columns."""
    return active <= _SPARSE_SHARE * size


class Observations:
    """Some recent observations, as rows of a network's inputs. A state is the number of the slot that holds one.

    Args:
        width: How many numbers an observation has. They become `size` inputs.
        slots: How many observations are kept.
        discrete: For each position in an observation that is discrete, the values that it may take.
    """

    width: Constant[int]
    is_discrete: Constant[Array]
    tilings = 1

    def __init__(self, width: int, slots: int, discrete: Mapping[int, range] = {}) -> None:
        self.width = width
        self.size = 0
        self.is_discrete = np.zeros(width, bool)
        self.columns = np.zeros(width, np.int64)  # of each number's input, or of a discrete number's value 0
        for position in range(width):
            if position in discrete:
                values = discrete[position]
                self.is_discrete[position] = True
                self.columns[position] = self.size - values.start
                self.size += len(values)
            else:
                self.columns[position] = self.size
                self.size += 1
        self.has_discrete = bool(discrete)
        self.is_sparse = has_sparse_rows(width, self.size)

        row_length = 2 * width if self.is_sparse else self.size
        self.rows = np.zeros((slots, row_length), np.float32)
        self.keys = np.zeros(slots, np.int64)  # a slot's key changes with its content, so a network can tell it is new
        self.stored = 0  # how many observations there have been
        self.statistics: RunningStatistics | None = None
        self.first_counted = 0

    def standardize(self, statistics: RunningStatistics, first_counted: int) -> None:
        """Standardise all that is stored from now on. Only the slots from `first_counted` on add to the statistics.

        The slots before that are for evaluation, which must change nothing.
        """
        self.statistics = statistics
        self.first_counted = first_counted

    def store(self, slot: int, observation: Array) -> None:
        """Put an observation into a slot, in place of what it held."""
        self.stored += 1
        self.keys[slot] = self.stored
        if self.statistics is not None:
            if slot >= self.first_counted:
                self.statistics.add(observation)
            observation = np.where(self.is_discrete, observation, self.statistics.standardized(observation))
        if self.has_discrete:
            self._store_one_hot(slot, observation)
        else:
            self.rows[slot] = observation

    def freeze(self) -> None:
        """Say that no more observations will be stored."""
        self.rows = read_only(self.rows)
        self.keys = read_only(self.keys)

    def _store_one_hot(self, slot: int, observation: Array) -> None:
        self.rows[slot] = 0.0
        for position in range(self.width):
            column = self.columns[position]
            entry = observation[position]
            if self.is_discrete[position]:
                column += int(entry)
                entry = 1.0
            if self.is_sparse:
                self.rows[slot, position] = entry
                self.rows[slot, self.width + position] = column
            else:
                self.rows[slot, column] = entry

    def unit_weights(self, states: Array) -> Array:
        """Raise an error, since no weights on plain observations give every state a value of 1."""
        raise InputError("On observations, agent.initial_value and agent.initial_policy need a hidden layer.")
