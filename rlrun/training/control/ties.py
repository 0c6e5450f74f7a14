"""The random numbers that break ties between the actions that a target could bootstrap from.

Most learners need only the value of that action, which is the same for all that tie, so their compiled code draws
nothing. To keep that from changing any other number, each update has a place of its own in a separate generator.
"""

from typing import NamedTuple

import numpy as np

from rlrun.compiler.python.generators import go_to_place
from rlrun.experience.step import RandomSource

_SEED = np.random.SeedSequence(0)


class Ties:
    """Gives each update of each weight set its place. An episode's places start at one that `rng` draws."""

    def __init__(self, rng: RandomSource, weight_sets: int) -> None:
        self.rng = rng
        self.weight_sets = weight_sets
        self.generator = np.random.Generator(np.random.PCG64(_SEED))
        self.place = 0  # of the first weight set's current update

    def start_episode(self) -> None:
        """Jump to a random place, so that no two runs share their numbers."""
        self.place = int(self.rng.random() * 2**53)

    def start_update(self) -> None:
        """Go on to the places of the next update."""
        self.place += self.weight_sets

    def of(self, weight_set: int) -> "Tie":
        """Return the source of one weight set's number in the current update."""
        return Tie(self.generator, self.place + weight_set)


class Tie(NamedTuple):
    """A `RandomSource` with one number, which costs nothing unless it is asked for."""

    generator: np.random.Generator
    place: int

    def random(self) -> float:
        go_to_place(self.generator, self.place)
        return self.generator.random()
