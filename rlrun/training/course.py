"""What a compiled loop and Python tell each other: how far to go, and how far it has come."""

import numpy as np

from rlrun.values import Array, read_only

SLICE_SECONDS = 0.1  # of one call. Between calls a run can be saved, and its progress shown
_MOST_GROWTH = 8  # from one call to the next


class Course:
    """One row's way through a run of some `length`, for so many settings.

    `halt` is an array of one flag. Another thread sets it, as on Ctrl-C, to stop compiled code that is running.
    """

    def __init__(self, length: int, settings: int, halt: Array) -> None:
        self.length = length
        self.halt = read_only(halt)
        self._limits = np.zeros(2, np.int64)
        self.limits = read_only(self._limits)  # the same for all rows, and no part of their state

        # The loop fills these in.
        self.reached = np.array([-1])  # the time up to which all is learned and measured. With no more to do, `until`
        self.last_sound = np.full(settings, np.inf)  # for a setting that has diverged, the last time before that
        self.has_learned = np.array([False])  # whether an agent has made an update

    def set_limits(self, until: int, steps: int) -> None:
        """Have the next call go on up to a time, but take at most so many steps."""
        self._limits[:] = until, steps

    @property
    def until(self) -> int:
        """The time to go on to, in steps or episodes, as the run counts."""
        return int(self.limits[0])

    @property
    def steps(self) -> int:
        """The most steps to take in this call."""
        return int(self.limits[1])


class Pace:
    """How many steps of a problem fill one call. It has no effect on any number, so threads may share it."""

    def __init__(self) -> None:
        self.steps = 16.0

    def note(self, seconds: float, used_all_steps: bool) -> None:
        """Learn from a call that took so long."""
        if used_all_steps or seconds > SLICE_SECONDS:
            factor = SLICE_SECONDS / max(seconds, SLICE_SECONDS / _MOST_GROWTH)
            self.steps = min(max(1.0, self.steps * factor), 1e12)
