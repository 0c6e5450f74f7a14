"""Which weights a copy to the target network must take."""

from collections.abc import Mapping

import numpy as np

from rlrun.approximators.linear.basis import Basis
from rlrun.experience.transition import Vector
from rlrun.values import Array


class ChangedWeights:
    """Lists the weights that have moved since the last copy, for a learner that moves only those of active features."""

    def __init__(self, basis: Basis) -> None:
        self.basis = basis
        self.is_listed = np.zeros(basis.size, bool)
        self.listed = np.zeros(basis.size, np.int64)
        self.count = 0

    def note(self, vectors: Mapping[str, Vector]) -> None:
        """List the weights that a transition touches."""
        for vector in vectors.values():
            indices, _ = self.basis.entries(vector)
            for index in indices:
                if not self.is_listed[index]:
                    self.is_listed[index] = True
                    self.listed[self.count] = index
                    self.count += 1

    def copy(self, source: Array, target: Array) -> None:
        """Copy the listed weights."""
        for index in self.listed[: self.count]:
            target[index] = source[index]

    def clear(self) -> None:
        """Empty the list."""
        for index in self.listed[: self.count]:
            self.is_listed[index] = False
        self.count = 0


class AllWeights:
    """Takes the place of `ChangedWeights` where any weight may have moved."""

    def __init__(self, size: int) -> None:
        self.size = size

    def note(self, vectors: Mapping[str, Vector]) -> None:
        """Do nothing, since there is no list."""

    def copy(self, source: Array, target: Array) -> None:
        """Copy all weights."""
        for index in range(self.size):
            target[index] = source[index]

    def clear(self) -> None:
        """Do nothing, since there is no list."""
