"""What a run keeps by time. A longer run has other times, so these are saved with theirs, and fitted to the new."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Self

import numpy as np

from rlrun.values import Array, read_only

Saved = Mapping[str, Array]
NEVER = 2**62  # a time that no run reaches


class Record(ABC):
    """Some arrays that a run fills in. `array_names` are their attributes."""

    array_names: tuple[str, ...]

    @property
    def arrays(self) -> list[Array]:
        """The arrays that change."""
        return [getattr(self, name) for name in self.array_names]

    def with_arrays(self, replace: Callable[[Array], Array]) -> Self:
        """Return the same record on other arrays, such as those in one row of a block."""
        other = copy.copy(self)
        for name in self.array_names:
            setattr(other, name, replace(getattr(self, name)))
        return other

    @abstractmethod
    def saved(self) -> Saved:
        """Return all that `restore` needs."""

    @abstractmethod
    def can_restore(self, saved: Saved) -> bool:
        """Whether what was saved has all that this record would hold by then."""

    @abstractmethod
    def restore(self, saved: Saved) -> None:
        """Take over what was saved, perhaps by a shorter run."""


def covers(old_times: Array, new_times: Array) -> bool:
    """Whether a run's times have all those of a longer one, as far as they go."""
    return bool(np.isin(new_times[new_times <= old_times[-1]], old_times).all())


class Recording(Record):
    """So many numbers at each of some times, such as the weights at a curve's points."""

    array_names = ("numbers",)

    def __init__(self, times: Array, size: int) -> None:
        self.times = times
        self.size = size
        self.numbers = np.zeros(len(times) * size)  # flat, so that one compilation serves any size

    @property
    def table(self) -> Array:
        """A view with a row for each time."""
        return self.numbers.reshape(len(self.times), self.size)

    def saved(self) -> Saved:
        return {"times": self.times, "table": self.table}

    def can_restore(self, saved: Saved) -> bool:
        return saved["table"].shape[1] == self.size and covers(saved["times"], self.times)

    def restore(self, saved: Saved) -> None:
        is_saved = self.times <= saved["times"][-1]
        self.table[is_saved] = saved["table"][np.searchsorted(saved["times"], self.times[is_saved])]


class Timetable:
    """The times at which a compiled loop stops to do something, and which of them is next."""

    def __init__(self, times: Array) -> None:
        self.times = read_only(np.append(np.asarray(times, np.int64), NEVER))
        self.done_at = -1  # the last time that has been dealt with
        self.index = 0  # of the next

    def find_next(self) -> None:
        """Call this as the loop begins, since a restored run may have had other times."""
        self.index = 0
        while self.times[self.index] <= self.done_at:
            self.index += 1

    @property
    def due(self) -> int:
        """The next time."""
        return int(self.times[self.index])

    def tick(self) -> None:
        """Note that the next time has been dealt with."""
        self.done_at = self.due
        self.index += 1
