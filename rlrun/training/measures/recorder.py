"""Keeping a run's weights for the plots, as it learns."""

import numpy as np

from rlrun.training.measures.records import Recording, Timetable
from rlrun.values import Array, read_only

# A setting's first runs are kept, as many as fit both limits, and at least one.
MAX_WEIGHTS = 2_000_000
MAX_UPDATES = 1_000_000

NOTHING = np.zeros(0, np.int32)


def recorded_runs(weights: int, updates: float, runs_per_chunk: int) -> int:
    """Return how many runs keep their weights, if one has so many at all its points, and takes so many updates."""
    return int(max(1, min(MAX_WEIGHTS // weights, MAX_UPDATES // updates, runs_per_chunk)))


def thinned(points: Array, weights: int) -> Array:
    """Return evenly spaced points and the last, so few that keeping so many weights at each stays near the limit.

    The spacing is a power of two, so that a longer run needs no point that a shorter one has left out.
    """
    stride = 1
    while len(points) * weights > stride * MAX_WEIGHTS and stride < len(points):
        stride *= 2
    if stride == 1:
        return points
    later = points[points > 0]
    return np.unique([*later[stride - 1 :: stride], later[-1]])


class WeightRecorder:
    """Copies the weights at some `places` of a memory into a `recording`, at each of some times.

    By default it is never due. So runs that keep nothing need no machine code of their own.
    """

    def __init__(self, times: Array = NOTHING, places: Array = NOTHING) -> None:
        self.shape = places.shape
        self.places = read_only(places.ravel())
        self.timetable = Timetable(times)
        self.recording = Recording(times, places.size)

    def record(self, memory: Array) -> None:
        """Keep the weights for the time that is due."""
        kept = self.recording.numbers[self.timetable.index * len(self.places) :]
        for index in range(len(self.places)):
            kept[index] = memory[self.places[index]]
        self.timetable.tick()

    @property
    def weights(self) -> Array:
        """All that it has kept, with the times as the first axis."""
        return self.recording.table.reshape(-1, *self.shape)
