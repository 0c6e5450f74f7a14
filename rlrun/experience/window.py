"""The recent steps: those that still await their returns, and behind them those that replay draws from."""

import numpy as np

from rlrun.compiler import Constant, Separate
from rlrun.experience.step import RandomSource, Step
from rlrun.values import Array


def ring_length(kept: int) -> int:
    """Return the length of a ring that keeps so many steps: a power of two, with room for one step more."""
    return 1 << kept.bit_length()


class Window:
    """Steps by their time. A step is *closed* once all that its return needs has happened.

    A sliding window closes each step after n. A rollout closes n steps together. An episode's end closes them all.
    """

    room: Constant[int]  # for a column. It is coarse, so that a sweep over n needs little compiling
    steps: Separate[Array]

    def __init__(
        self, n: int, sliding: bool, step_type: np.dtype[np.void], remembered: int = 0, most_steps: int | None = None
    ) -> None:
        """Where no more than `most_steps` can come, the ring ends after them. So never ask for a time below 0."""
        self.n = n
        self.sliding = sliding
        self.is_one_step = n == 1
        self.room = 1 if n == 1 else max(2**14, ring_length(n))
        length = ring_length(n + remembered)
        self.wrap = length - 1
        if most_steps is not None:
            length = min(length, most_steps + 1)  # with the coming step
        self.steps = np.zeros(length, step_type)
        self.count = 0  # of the steps so far
        self.closed = 0  # and of those that are closed

    def __getitem__(self, time: int) -> Step:
        return self.steps[time & self.wrap]

    @property
    def coming(self) -> Step:
        """The record to fill in for the next step."""
        return self[self.count]

    def add(self) -> range:
        """Count the coming step as done, and return the times of the steps that this closes."""
        ended = self.coming.ended
        self.count += 1
        if self.is_one_step:
            self.closed = self.count
            return range(self.count - 1, self.count)
        first = self.closed
        if ended:
            self.closed = self.count
        elif self.count - first == self.n:
            self.closed = first + 1 if self.sliding else self.count
        for time in range(first, self.closed):
            self[time].window_end = self.count - 1
        return range(first, self.closed)

    def length(self, time: int) -> int:
        """Return how many steps a closed step's return can use, itself included."""
        return 1 if self.is_one_step else self[time].window_end - time + 1

    def column(self, name: str, time: int, kind: type = float) -> Array:
        """Return one field of the steps that a closed step's return can use."""
        values: Array = np.empty(self.room, kind)[: self.length(time)]
        for k in range(len(values)):
            values[k] = self[time + k][name]
        return values

    def sample(self, capacity: int, rng: RandomSource) -> int:
        """Return the time of one of the latest closed steps, drawn uniformly for replay."""
        return self.closed - 1 - int(rng.random() * min(self.closed, capacity))
