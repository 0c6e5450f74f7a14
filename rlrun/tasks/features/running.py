"""The mean and variance of a stream of vectors, by Welford's method."""

import numpy as np

from rlrun.compiler import Constant
from rlrun.values import Array

EPSILON = 1e-8  # added to a variance, so that an entry that never changes is not divided by 0


class RunningStatistics:
    """The mean and the variance of each entry of the vectors that have been added so far."""

    mean: Constant[Array]
    squares: Constant[Array]

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean = np.zeros(size)
        self.squares = np.zeros(size)  # the sum of the squared distances from the mean

    def add(self, x: Array) -> None:
        """Count one more vector."""
        self.count += 1
        distance = x - self.mean
        self.mean[:] = self.mean + distance / self.count
        self.squares[:] = self.squares + distance * (x - self.mean)

    def variance(self) -> Array:
        """Each entry's sample variance. It counts as 1 until there are two vectors."""
        if self.count < 2:
            return np.ones(len(self.squares))
        return self.squares / (self.count - 1)

    def sd(self) -> Array:
        """Each entry's standard deviation, which is never quite 0."""
        return np.sqrt(self.variance() + EPSILON)

    def standardized(self, x: Array) -> Array:
        """How many standard deviations each entry lies above its mean."""
        return (x - self.mean) / self.sd()
